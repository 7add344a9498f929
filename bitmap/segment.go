package bitmap

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// segment is an existing segment, open for reading.
type segment struct {
	indexkind.Stored
	file *reader.File
	keys keyColumn
	live func(id uint64) (uint64, bool)
}

// openSegment opens a segment with keys of type t, to read its live row ids, or else
// their addresses.
func openSegment(ctx context.Context, stored indexkind.Stored, t arrow.DataType, rowIDs bool) (s segment, err error) {
	s.Stored = stored
	if s.keys, err = newKeyColumn(t); err != nil {
		return s, err
	}
	if s.live, err = stored.LiveIDs(ctx, rowIDs); err != nil {
		return s, err
	}
	s.file, err = stored.Open(ctx, fileName, t, arrow.BinaryTypes.Binary)
	return s, err
}

// read visits the given rows of the file, with each key's live ids in batches.
func (s segment) read(ctx context.Context, rows lancefile.Range, visit func(key []byte, ids []uint64) error) error {
	return indexkind.ReadBatches(ctx, s.file, rows, keysets.BatchBytes, func(first int64, batch arrow.RecordBatch) error {
		for i, key := range s.keys.all(batch.Column(0)) {
			set, err := rowset.Parse(batch.Column(1).(*array.Binary).Value(i), s.FragmentRows)
			if err != nil {
				return fmt.Errorf("%s, row %d: %w", fileName, first+int64(i), err)
			}
			for ids := range set.Batches() {
				if err := visit(key, rowset.KeepLive(ids, s.live)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// readKeys visits every key, and reads none of the sets.
func (s segment) readKeys(ctx context.Context, visit func(row int64, key []byte) error) error {
	batches := indexkind.NewBatches(s.file, lancefile.Range{End: s.file.Rows()}, keysets.BatchBytes, s.file.Schema().Fields[0].Name)
	for batches.Left.Len() > 0 {
		first := batches.Left.Start
		batch, err := batches.Next(ctx)
		if err != nil {
			return err
		}
		all := s.keys.all(batch.Column(0))
		batch.Release()
		for i, key := range all {
			if err := visit(first+int64(i), key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (kind) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	s, err := openSegment(ctx, stored, env.Type, traits.StoresRowIDs(env.IndexVersion))
	if err != nil {
		return indexkind.Part{}, err
	}
	defer s.file.Close()
	g := newGrouper(env)
	if err := s.addTo(ctx, g, share); err != nil {
		return indexkind.Part{}, err
	}
	return g.finish(ctx)
}

func (s segment) addTo(ctx context.Context, g *grouper, share indexkind.Share) error {
	return s.readShare(ctx, share, func(key []byte, ids []uint64) error {
		g.addKey(key, ids)
		return g.spillIfFull(ctx)
	})
}

// readShare is read for a share of the file. The first share also checks all keys.
func (s segment) readShare(ctx context.Context, share indexkind.Share, visit func(key []byte, ids []uint64) error) error {
	if share.Index == 0 {
		if err := s.checkDistinct(ctx); err != nil {
			return err
		}
	}
	return s.read(ctx, share.Of(s.file.Rows()), visit)
}

func (k kind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	return indexkind.SearchOne(ctx, k, stored, t, predicate)
}

func (kind) SearchEach(ctx context.Context, stored indexkind.Stored, t arrow.DataType, queries []indexkind.Ranges) ([]indexkind.Matches, error) {
	s, err := openSegment(ctx, stored, t, false)
	if err != nil {
		return nil, err
	}
	defer s.file.Close()
	found, union := indexkind.NewCollector(len(queries)), indexkind.Union(queries)
	var wanted []lancefile.Range
	err = s.readKeys(ctx, func(row int64, key []byte) error {
		switch last := len(wanted) - 1; {
		case !union.Wants(key):
		case last >= 0 && wanted[last].End == row:
			wanted[last].End++
		default:
			wanted = append(wanted, lancefile.Range{Start: row, End: row + 1})
		}
		return nil
	})
	for i := 0; i < len(wanted) && err == nil; i++ {
		err = s.read(ctx, wanted[i], func(key []byte, addresses []uint64) error {
			for q, query := range queries {
				if query.Wants(key) {
					found.Add(q, addresses)
				}
			}
			return nil
		})
	}
	return found.Matches(), err
}

func (kind) CheckSegment(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	s, err := openSegment(ctx, stored, env.Type, false)
	if err != nil {
		return err
	}
	defer s.file.Close()
	return s.check(ctx, share, sums)
}

func (s segment) check(ctx context.Context, share indexkind.Share, sums *indexkind.Checksums) error {
	list := sortkey.List{Wide: s.keys.codec.Wide()}
	return s.readShare(ctx, share, func(key []byte, addresses []uint64) error {
		hash := uint64(indexkind.NullHash)
		if key != nil {
			list.Reset()
			list.Add(key)
			hash = list.Hash(0)
		}
		for _, address := range addresses {
			sums.Entry(address, hash)
		}
		return nil
	})
}

// checkDistinct looks for a repeated key, of whose sets stock Lance reads one.
func (s segment) checkDistinct(ctx context.Context) error {
	seen := map[xxh3.Uint128]bool{} // the keys themselves may not fit in memory
	return s.readKeys(ctx, func(row int64, key []byte) error {
		var name xxh3.Uint128
		if key != nil {
			name = xxh3.Hash128(key)
		}
		if seen[name] {
			return fmt.Errorf("%s, row %d: the key has an earlier row too", fileName, row)
		}
		seen[name] = true
		return nil
	})
}
