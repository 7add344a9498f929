package btree

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// Stock Lance may keep the entries in several files, part_<id>_page_data.lance,
// each paged from its own first row. We read that layout and never write it:
// stock Lance mishandles it once a whole part has been deleted.
const (
	partitionedKey = "range_partitioned"
	partsKey       = "page_num_per_range_partition"
)

const readBatchBytes = 2 << 20

// segment is an existing segment, open for reading.
type segment struct {
	codec    sortkey.Codec
	pageSize int64
	// pages is in the lookup's order.
	pages []page
	files []*reader.File
}

// page is a row of the lookup, and where its entries are.
type page struct {
	pageBounds
	file *reader.File
	rows lancefile.Range
}

func openSegment(ctx context.Context, stored indexkind.Stored, t arrow.DataType) (_ *segment, err error) {
	s := &segment{}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if s.codec, err = sortkey.For(t); err != nil {
		return nil, err
	}
	lookup, err := stored.Open(ctx, lookupFile, t, t, arrow.PrimitiveTypes.Uint32, arrow.PrimitiveTypes.Uint32)
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	pageSize, err := indexkind.Number(lookup, pageSizeKey, defaultPageSize)
	if err != nil {
		return nil, err
	}
	s.pageSize = int64(pageSize)
	if err := s.readLookup(ctx, lookup); err != nil {
		return nil, err
	}
	names, err := dataFileNames(lookup.Schema().Metadata)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		file, err := stored.Open(ctx, name, t, arrow.PrimitiveTypes.Uint64)
		if err != nil {
			return nil, err
		}
		s.files = append(s.files, file)
	}
	return s, s.placePages()
}

func (s *segment) close() {
	for _, file := range s.files {
		_ = file.Close()
	}
}

func (s *segment) readLookup(ctx context.Context, lookup *reader.File) error {
	all := lancefile.Range{End: lookup.Rows()}
	return indexkind.ReadBatches(ctx, lookup, all, readBatchBytes, func(_ int64, b arrow.RecordBatch) error {
		mins, maxes := indexkind.Keys(s.codec, b.Column(0)), indexkind.Keys(s.codec, b.Column(1))
		nulls, numbers := b.Column(2).(*array.Uint32), b.Column(3).(*array.Uint32)
		for i := range mins {
			s.pages = append(s.pages, page{pageBounds: pageBounds{
				Number: int64(numbers.Value(i)), Min: mins[i], Max: maxes[i], Nulls: int64(nulls.Value(i)),
			}})
		}
		return nil
	})
}

func dataFileNames(metadata map[string]string) ([]string, error) {
	if metadata[partitionedKey] != "true" {
		return []string{dataFile}, nil
	}
	var parts [][2]uint64 // id, pages
	if err := json.Unmarshal([]byte(metadata[partsKey]), &parts); err != nil {
		return nil, fmt.Errorf("%s has a damaged list of parts: %w", lookupFile, err)
	}
	var names []string
	for _, part := range parts {
		if part[1] > 0 {
			names = append(names, fmt.Sprintf("part_%d_%s", part[0], dataFile))
		}
	}
	return names, nil
}

// placePages checks that the lookup lists each page of the data once.
func (s *segment) placePages() error {
	var places []page
	for _, file := range s.files {
		for start := int64(0); start < file.Rows() && len(places) <= len(s.pages); start += s.pageSize {
			places = append(places, page{file: file, rows: lancefile.Range{Start: start, End: min(start+s.pageSize, file.Rows())}})
		}
	}
	if len(places) != len(s.pages) {
		return fmt.Errorf("%s lists %d pages, which is not what the data holds", lookupFile, len(s.pages))
	}
	for i, p := range s.pages {
		if p.Number >= int64(len(places)) || places[p.Number].file == nil {
			return fmt.Errorf("%s lists page %d twice, or it does not exist", lookupFile, p.Number)
		}
		place := &places[p.Number]
		s.pages[i].file, s.pages[i].rows, s.pages[i].Rows = place.file, place.rows, place.rows.Len()
		place.file = nil
	}
	return nil
}

// batch is neighbouring entries, with the nulls set apart.
type batch struct {
	values  arrow.Array
	entries sortkey.Entries
	nulls   []uint64
}

func (b *batch) keepLive(live func(uint64) (uint64, bool)) {
	b.entries.Keep(func(_ int, id uint64) (uint64, bool) { return live(id) })
	b.nulls = rowset.KeepLive(b.nulls, live)
}

// readPages reads the given pages, joining neighbours. A batch is good only
// during the call.
func (s *segment) readPages(ctx context.Context, pages []page, visit func(*batch) error) error {
	var b batch
	for _, stretch := range joinNeighbours(pages) {
		err := indexkind.ReadBatches(ctx, stretch.file, stretch.rows, readBatchBytes, func(_ int64, read arrow.RecordBatch) (err error) {
			b.values = read.Column(0)
			if b.nulls, err = s.codec.Split(&b.entries, b.nulls[:0], b.values, read.Column(1).(*array.Uint64).Values()); err != nil {
				return err
			}
			return visit(&b)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func joinNeighbours(pages []page) []page {
	var joined []page
	for _, p := range pages {
		if n := len(joined) - 1; n >= 0 && joined[n].file == p.file && joined[n].rows.End == p.rows.Start {
			joined[n].rows.End = p.rows.End
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}
