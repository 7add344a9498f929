package columnjob

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// origins follows addresses through stable row ids: it gives a row the address that
// it had in the version that the input refers to.
type origins struct {
	// Table has that version's row ids.
	Table lance.Excerpt
	// Moved has the fragments that have lost rows to others since.
	Moved []uint32

	source  *lance.Table
	locator *lance.Locator
}

func newOrigins(source *lance.Table, moved *roaring.Bitmap) (origins, error) {
	var ids []uint32
	for _, f := range source.Fragments() {
		ids = append(ids, f.ID)
	}
	excerpt, err := source.Excerpt(ids, []string{lance.RowID})
	return origins{Table: excerpt, Moved: moved.ToArray()}, err
}

// loadOrigins returns nil unless the job follows addresses.
func (j Job) loadOrigins(ctx context.Context) (o *origins, err error) {
	if j.Follows == 0 {
		return nil, nil
	}
	if err := j.Work.Load(ctx, originsRecord, &o); err != nil {
		return nil, err
	}
	o.source, err = o.Table.Open(ctx)
	return o, err
}

func (o *origins) had(fragment uint32) bool {
	_, ok := o.source.Fragment(fragment)
	return ok
}

// addMoved takes note of more fragments that have lost rows.
func (o *origins) addMoved(moved *roaring.Bitmap) {
	for id := range roaring.Values(roaring.AndNot(moved, roaring.BitmapOf(o.Moved...))) {
		if o.had(id) {
			o.Moved, o.locator = append(o.Moved, id), nil
		}
	}
}

// translate turns a user of addresses as keys into one of row ids, for the rows of a block.
func (o *origins) translate(ctx context.Context, block blocks.Block, use keyUser) (_ keyUser, err error) {
	if o.locator == nil && slices.ContainsFunc(block.Rows, func(r lance.FragmentRows) bool { return !o.had(r.Fragment) }) {
		if o.locator, err = o.source.Locator(ctx, lance.IndexSegment{Fragments: roaring.BitmapOf(o.Moved...)}, false); err != nil {
			return nil, fmt.Errorf("rows have moved, and following them needs version %d: %w", o.source.Version(), err)
		}
	}
	key := make([]byte, 8)
	return func(rowID []byte, address uint64) {
		origin, ok := address, o.had(uint32(address>>32))
		if !ok {
			origin, ok = o.locator.Locate(binary.LittleEndian.Uint64(rowID))
		}
		if ok {
			binary.LittleEndian.PutUint64(key, origin)
			use(key, address)
		}
	}, nil
}
