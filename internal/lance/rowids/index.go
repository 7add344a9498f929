package rowids

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Fragment is what an [Index] needs to know of one fragment.
type Fragment struct {
	ID      uint32
	IDs     *Sequence
	Deleted *roaring.Bitmap
}

// Index finds the live row that has a stable id. It keeps runs as they are, so
// only ids that were stored as lists cost memory per row.
type Index struct {
	// Updates make runs overlap. Within a layer they ascend and do not.
	layers []layer
	listed []listedRow
}

type layer struct {
	firsts []uint64
	runs   []placedRun
}

type placedRun struct {
	*run
	fragment *Fragment
}

type listedRow struct{ id, address uint64 }

// NewIndex indexes the live rows of the given fragments.
func NewIndex(fragments []Fragment) *Index {
	x := &Index{}
	var runs []placedRun
	for i := range fragments {
		f := &fragments[i]
		for j := range f.IDs.runs {
			if r := &f.IDs.runs[j]; r.list == nil {
				runs = append(runs, placedRun{r, f})
			} else {
				x.addList(f, r)
			}
		}
	}
	slices.SortFunc(x.listed, func(a, b listedRow) int { return cmp.Compare(a.id, b.id) })
	slices.SortFunc(runs, func(a, b placedRun) int { return cmp.Compare(a.first, b.first) })
	for _, r := range runs {
		x.place(r)
	}
	return x
}

func (x *Index) addList(f *Fragment, r *run) {
	for i, id := range r.list {
		if offset := uint32(r.offset) + uint32(i); !f.Deleted.Contains(offset) {
			x.listed = append(x.listed, listedRow{id, Address(f.ID, offset)})
		}
	}
}

func (x *Index) place(r placedRun) {
	i := slices.IndexFunc(x.layers, func(l layer) bool { return l.runs[len(l.runs)-1].end <= r.first })
	if i < 0 {
		i, x.layers = len(x.layers), append(x.layers, layer{})
	}
	l := &x.layers[i]
	l.firsts, l.runs = append(l.firsts, r.first), append(l.runs, r)
}

// Find returns the address of the live row with the given id.
func (x *Index) Find(id uint64) (address uint64, ok bool) {
	for i := range x.layers {
		l := &x.layers[i]
		at, exact := slices.BinarySearch(l.firsts, id)
		if !exact {
			at--
		}
		if at < 0 || id >= l.runs[at].end {
			continue
		}
		r := l.runs[at]
		if offset, ok := r.find(id); ok && !r.fragment.Deleted.Contains(offset) {
			return Address(r.fragment.ID, offset), true
		}
	}
	at, ok := slices.BinarySearchFunc(x.listed, id, func(r listedRow, id uint64) int { return cmp.Compare(r.id, id) })
	if !ok {
		return 0, false
	}
	return x.listed[at].address, true
}
