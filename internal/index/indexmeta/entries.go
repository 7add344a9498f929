package indexmeta

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// shareRows is enough work to be worth opening a segment once more.
const shareRows = 1 << 20

// CheckEntries reads a segment, but none of the table's rows. It finds the
// damage that breaks the segment's structure, or loses or repeats a row.
func CheckEntries(ctx context.Context, kind indexkind.Kind, column lance.Column, segment indexkind.Stored) error {
	limits := pool.Limits{}.Resolve()
	env := indexkind.Env{Type: column.Field.Type, Memory: limits.Share(), Threads: 1}
	rows := LiveRows(segment.Table, segment.Fragments.ToArray())
	shares := int(min(rows/shareRows+1, int64(limits.Threads)))
	var entries atomic.Int64
	var sum atomic.Uint64
	group, groupCtx := panics.WithContext(ctx)
	for i := range shares {
		group.Go(func() error {
			sums := indexkind.NewChecksums()
			err := kind.CheckSegment(groupCtx, env, segment, indexkind.Share{Index: i, Count: shares}, sums)
			entries.Add(sums.Entries)
			sum.Add(sums.AddressSum)
			return err
		})
	}
	traits := kind.Traits()
	switch err := group.Wait(); {
	case err != nil || !traits.OneEntryPerRow(env.Type):
		return err
	case entries.Load() < rows && traits.MaySkipRows:
		return nil
	case entries.Load() != rows:
		return fmt.Errorf("it holds %d live rows, and its fragments %d", entries.Load(), rows)
	}
	want, err := addressSum(ctx, segment.Table, segment.Fragments)
	if err == nil && sum.Load() != want {
		err = errors.New("it holds some rows twice, and lacks others")
	}
	return err
}

// addressSum adds up the addresses of the fragments' live rows, and may wrap around.
func addressSum(ctx context.Context, table *lance.Table, fragments *roaring.Bitmap) (sum uint64, _ error) {
	for id := range roaring.Values(fragments) {
		fragment, _ := table.Fragment(id)
		deleted, err := table.DeletedRows(ctx, id)
		if err != nil {
			return 0, err
		}
		rows := uint64(fragment.PhysicalRows)
		sum += (rows-deleted.GetCardinality())*(uint64(id)<<32) + rows*(rows-1)/2
		for offset := range roaring.Values(deleted) {
			sum -= uint64(offset)
		}
	}
	return sum, nil
}
