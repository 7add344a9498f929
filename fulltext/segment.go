package fulltext

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
)

// segment is an existing segment whose metadata has been read.
type segment struct {
	indexkind.Stored
	config
	params     string
	partitions []uint64
	// hidden is the fragments whose documents stock Lance leaves out of every search.
	hidden *roaring.Bitmap
}

func openSegment(ctx context.Context, stored indexkind.Stored) (*segment, error) {
	s := &segment{Stored: stored, hidden: roaring.New()}
	file, err := s.Open(ctx, metadataFile)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	metadata := file.Schema().Metadata
	s.params = metadata[paramsKey]
	if s.config, err = parseConfig(s.params); err != nil {
		return nil, err
	}
	if err := checkFormat(metadataFile, file, segmentFormatOf(s.WithPosition)); err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(metadata[partitionsKey]), &s.partitions)
	if err != nil || len(slices.Compact(slices.Sorted(slices.Values(s.partitions)))) != len(s.partitions) {
		return nil, fmt.Errorf("%s: the list of partitions is damaged", metadataFile)
	}
	if file.Rows() == 0 {
		return s, nil
	}
	if err := checkFields(metadataFile, file, metadataFields); err != nil {
		return nil, err
	}
	return s, indexkind.ReadBatches(ctx, file, lancefile.Range{End: 1}, batchBytes, func(_ int64, batch arrow.RecordBatch) error {
		if s.hidden.UnmarshalBinary(batch.Column(0).(*array.Binary).Value(0)) != nil || s.hidden.Validate() != nil {
			return fmt.Errorf("%s: the set of deleted fragments is damaged", metadataFile)
		}
		return nil
	})
}

// checkFormat refuses a file in any other encoding. Early writers left out the two that had only one value.
func checkFormat(name string, file *reader.File, format map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(format)) {
		value, ok := file.Schema().Metadata[key]
		if value != format[key] && (ok || key != "format_version" && key != "posting_block_size") {
			return fmt.Errorf("%s has %s %q, which is not supported: build the index again", name, key, value)
		}
	}
	return nil
}

func checkFields(name string, file *reader.File, want []arrow.Field) error {
	fields := file.Schema().Fields
	for i := range max(len(fields), len(want)) {
		if i >= min(len(fields), len(want)) || fields[i].Name != want[i].Name || !arrow.TypeEqual(fields[i].Arrow().Type, want[i].Type) {
			return fmt.Errorf("%s: column %d is not what version %d of the index has", name, i, formatVersion)
		}
	}
	return nil
}

// readFile visits all rows of one of the segment's files, in batches, and returns its metadata.
func (s *segment) readFile(ctx context.Context, name string, fields []arrow.Field, visit func(arrow.RecordBatch) error) (map[string]string, error) {
	file, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkFields(name, file, fields); err != nil {
		return nil, err
	}
	err = indexkind.ReadBatches(ctx, file, lancefile.Range{End: file.Rows()}, batchBytes, func(_ int64, batch arrow.RecordBatch) error {
		return visit(batch)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file.Schema().Metadata, nil
}

// eachPartition visits the partitions that a share has some of. Shares are even in bytes of posting lists.
func (s *segment) eachPartition(ctx context.Context, share indexkind.Share, visit func(*partition) error) error {
	if both := roaring.And(s.hidden, s.Fragments); !s.HoldsRowIDs && !both.IsEmpty() {
		return fmt.Errorf("it covers fragment %d, and also lists it as deleted: build the index again", both.Minimum())
	}
	bounds := []int64{0}
	for _, id := range s.partitions {
		size := int64(1)
		if at := slices.IndexFunc(s.Files, func(f lance.IndexFile) bool { return f.Name == postingsFile(id) }); at >= 0 {
			size += s.Files[at].Size
		}
		bounds = append(bounds, bounds[len(bounds)-1]+size)
	}
	own := share.Of(bounds[len(s.partitions)])
	for i, id := range s.partitions {
		start, end, size := max(own.Start, bounds[i]), min(own.End, bounds[i+1]), float64(bounds[i+1]-bounds[i])
		if start >= end {
			continue
		}
		p := &partition{segment: s, id: id, hasDocs: start == bounds[i]}
		if err := p.use(ctx, float64(start-bounds[i])/size, float64(end-bounds[i])/size, visit); err != nil {
			return err
		}
	}
	return nil
}
