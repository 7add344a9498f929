package columnjob

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// routes says where each address that the input may have belongs.
type routes struct {
	// Version is the one that the addresses refer to.
	Version   uint64
	Fragments map[uint32]*route
	// DeletedBelow makes a fragment with a lower id that is not listed a deleted one.
	DeletedBelow uint64
}

// route is one fragment's. A large one is cut into consecutive blocks of Step
// rows, and a small one starts at Base within its block.
type route struct {
	Rows int64
	// Block is negative if the fragment is gone.
	Block      int
	Step, Base uint32
	// Moved says that a row which is no longer here may be elsewhere.
	Moved bool `json:",omitempty"`
}

// newRoutes routes the addresses of source to blocks of a version that is no older.
func newRoutes(source, latest *lance.Table, cut []blocks.Block, moved *roaring.Bitmap) routes {
	r := routes{Version: source.Version(), Fragments: map[uint32]*route{}}
	for _, f := range source.Fragments() {
		r.Fragments[f.ID] = &route{Rows: f.PhysicalRows, Block: -1, Moved: moved.Contains(f.ID)}
	}
	for number, block := range cut {
		var base int64
		for _, s := range stretchesOf(latest, block) {
			if to := r.Fragments[s.Fragment]; to != nil && s.Start == 0 {
				to.Block, to.Step, to.Base = number, uint32(s.End), uint32(base)
			}
			base += s.End - s.Start
		}
	}
	return r
}

func stretchesOf(table *lance.Table, block blocks.Block) []colwriter.Stretch {
	stretches := make([]colwriter.Stretch, len(block.Rows))
	for i, rows := range block.Rows {
		fragment, _ := table.Fragment(rows.Fragment)
		stretches[i] = colwriter.Stretch{Fragment: rows.Fragment, RowRange: lance.RowRange{End: fragment.PhysicalRows}}
		if rows.Ranges != nil {
			stretches[i].RowRange = rows.Ranges[0]
		}
	}
	return stretches
}

// find returns a row's block and its position there. The block is negative for a
// row whose fragment was deleted.
func (r *routes) find(address uint64) (block int, position uint32, _ error) {
	to, offset := r.Fragments[uint32(address>>32)], uint32(address)
	switch {
	case to == nil && address>>32 < r.DeletedBelow:
		return -1, 0, nil
	case to == nil || int64(offset) >= to.Rows:
		return -1, 0, fmt.Errorf("version %d of the table has no row at %s", r.Version, describeAddress(address))
	case to.Block >= 0:
		return to.Block + int(offset/to.Step), to.Base + offset%to.Step, nil
	case to.Moved:
		return -1, 0, errMoved(address)
	}
	return -1, 0, nil
}

func describeAddress(address uint64) string {
	return fmt.Sprintf("address %d (fragment %d, offset %d)", address, address>>32, uint32(address))
}

func errMoved(address uint64) error {
	return fmt.Errorf("a compaction or an update has moved rows since the version that the input refers to, and the row at %s is no longer there: "+
		"only stable row ids can follow it, so join on a key column, or compute the input from the newest version", describeAddress(address))
}
