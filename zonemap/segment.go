package zonemap

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

var wholeSegment = indexkind.Share{Count: 1}

// segment is an existing segment, open for reading.
type segment struct {
	indexkind.Stored
	file    *reader.File
	format  format
	locator *lance.Locator
}

func (k zoned) open(ctx context.Context, stored indexkind.Stored, t arrow.DataType) (s segment, err error) {
	s.Stored = stored
	if s.format, err = k.format(t, stored.IndexVersion, nil); err != nil {
		return s, err
	}
	if s.locator, err = stored.Locator(ctx); err != nil {
		return s, err
	}
	if s.file, err = stored.Open(ctx, s.format.fileName()); err != nil {
		return s, err
	}
	if err = checkColumns(s.file, s.format); err != nil {
		_ = s.file.Close()
	}
	return s, err
}

// nullRows returns the live null rows, or nil if the segment has no record of them.
func (s segment) nullRows(ctx context.Context) (rowset.Set, error) {
	stored, err := readNullRows(ctx, s.file, s.FragmentRows)
	if stored == nil {
		return nil, err
	}
	if s.Compaction == nil {
		return stored.Live(s.locator.Locate), nil
	}
	live, err := s.LiveIDs(ctx, false)
	if err != nil {
		return nil, err
	}
	return stored.Live(live), nil
}

// zones visits a share of the zones of covered fragments, where their rows are now.
// It leaves out the columns that skip names.
func (s segment) zones(ctx context.Context, share indexkind.Share, skip []string, visit func(zone) error) error {
	return readZones(ctx, s.file, s.format, share.Of(s.file.Rows()), skip, func(z zone) error {
		if s.locator.Translates() {
			return s.visitMoved(z, visit)
		}
		fragment := uint32(z.start >> 32)
		z.end = min(z.end, uint64(fragment)<<32+uint64(s.FragmentRows(fragment)))
		if !s.Fragments.Contains(fragment) || z.start >= z.end {
			return nil
		}
		return visit(z)
	})
}

// visitMoved visits a zone once for each stretch that compaction moved its rows to.
// The statistics still bound each, though loosely.
func (s segment) visitMoved(z zone, visit func(zone) error) error {
	var moved []zone
	// A damaged zone may claim billions of rows.
	for old, end := z.start, min(z.end, s.locator.End(uint32(z.start>>32))); old < end; old++ {
		address, live := s.locator.Locate(old)
		if !live {
			continue
		}
		if len(moved) == 0 || moved[len(moved)-1].end != address {
			moved = append(moved, z)
			moved[len(moved)-1].start = address
		}
		moved[len(moved)-1].end = address + 1
	}
	for _, m := range moved {
		if err := visit(z.at(m.start, m.end)); err != nil {
			return err
		}
	}
	return nil
}

// liveZones visits the zones of a share that still have live rows, and counts those.
func (s segment) liveZones(ctx context.Context, share indexkind.Share, sums *indexkind.Checksums, visit func(zone) error) error {
	current, err := s.Table.Locator(ctx, lance.IndexSegment{Fragments: s.Fragments}, true)
	if err != nil {
		return err
	}
	return s.zones(ctx, share, nil, func(z zone) error {
		before := sums.Entries
		for address := z.start; address < z.end; address++ {
			if _, live := current.Locate(address); live {
				sums.Count(address)
			}
		}
		if err := z.check(); err != nil || sums.Entries == before {
			return err
		}
		return visit(z)
	})
}

func (k zoned) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	s, err := k.open(ctx, stored, env.Type)
	if err != nil {
		return indexkind.Part{}, err
	}
	defer s.file.Close()
	loadNullRows := sync.OnceValues(func() (rowset.Set, error) { return s.nullRows(ctx) })
	resolve := func(z zone) (zone, error) { return z.resolve(loadNullRows) }
	return k.writePart(ctx, env, func(w *zoneWriter) (rows int64, nullRows rowset.Set, err error) {
		var sums indexkind.Checksums
		if s.Compaction == nil {
			err = s.liveZones(ctx, share, &sums, func(z zone) error {
				z, err := resolve(z)
				return cmp.Or(err, w.add(z))
			})
		} else {
			r := remapper{out: w, moves: s.locator.Relocation(s.Compaction), resolve: resolve}
			err = cmp.Or(s.liveZones(ctx, share, &sums, r.add), r.flush())
		}
		rows = sums.Entries
		if nullRows = (rowset.Set{}); share.Index == 0 && err == nil {
			nullRows, err = loadNullRows()
		}
		return rows, nullRows, err
	})
}

// resolve looks up the row of a zone that is nullOrValue, which the file cannot say.
func (z zone) resolve(load func() (rowset.Set, error)) (zone, error) {
	if !z.nullOrValue {
		return z, nil
	}
	nullRows, err := load()
	if nullRows == nil {
		return z, cmp.Or(err, errors.New("it has neither bounds nor a record of its null rows, so its zones cannot be moved: build the index again"))
	}
	if z.nullOrValue = false; !nullRows.Contains(z.start) {
		z.nulls = 0
	}
	return z, nil
}
