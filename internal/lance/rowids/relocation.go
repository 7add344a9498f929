package rowids

import (
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Group is one unit of a compaction. The live rows of the fragments Before, in
// order, fill the fragments After.
type Group struct {
	Before, After []Member
}

// Member is a fragment with its live rows.
type Member struct {
	ID   uint32
	Rows int64
}

// Relocation gives the address that a live row has after a compaction. That is its
// rank among its group's live rows, so it takes a bit for each row and no more.
type Relocation struct {
	sources map[uint32]*movedFragment
}

type movedFragment struct {
	// deleted is nil if no row is.
	deleted *ranked
	// earlier counts the group's rows before this fragment's.
	earlier uint64
	targets *targets
}

// NewRelocation takes the deleted rows of each fragment, which may be nil.
func NewRelocation(groups []Group, deleted func(fragment uint32) *roaring.Bitmap) *Relocation {
	r := &Relocation{sources: map[uint32]*movedFragment{}}
	for _, group := range groups {
		to := &targets{}
		var rowsIn, rowsOut uint64
		for _, f := range group.After {
			rowsOut += uint64(f.Rows)
			to.ids, to.ends = append(to.ids, f.ID), append(to.ends, rowsOut)
		}
		for _, f := range group.Before {
			source := &movedFragment{earlier: rowsIn, targets: to}
			if rows := deleted(f.ID); rows != nil && !rows.IsEmpty() {
				source.deleted = newRanked(rows.ToDense())
			}
			r.sources[f.ID], rowsIn = source, rowsIn+uint64(f.Rows)
		}
	}
	return r
}

// rank counts the group's live rows before an offset.
func (f *movedFragment) rank(offset uint64) uint64 {
	switch {
	case f.deleted == nil:
		return f.earlier + offset
	case offset/64 >= uint64(len(f.deleted.words)):
		return f.earlier + offset - f.deleted.count
	}
	before, _ := f.deleted.rank(offset)
	return f.earlier + offset - before
}

// address returns that of the row with a given rank, and the rank at which its fragment ends.
func (t *targets) address(rank uint64) (address, end uint64) {
	i, _ := slices.BinarySearch(t.ends, rank+1)
	if i > 0 {
		rank -= t.ends[i-1]
	}
	return Address(t.ids[i], uint32(rank)), t.ends[i]
}

// Address takes that of a live row. A row outside the groups stays where it is.
func (r *Relocation) Address(address uint64) uint64 {
	if f := r.sources[uint32(address>>32)]; f != nil {
		address, _ = f.targets.address(f.rank(uint64(uint32(address))))
	}
	return address
}

// Ranges yields where the live rows between two addresses of one fragment go, as a
// start and an end for each new fragment.
func (r *Relocation) Ranges(start, end uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		f, offset := r.sources[uint32(start>>32)], uint64(uint32(start))
		if f == nil {
			yield(start, end)
			return
		}
		for rank, last := f.rank(offset), f.rank(offset+end-start); rank < last; {
			address, limit := f.targets.address(rank)
			rows := min(last, limit) - rank
			if !yield(address, address+rows) {
				return
			}
			rank += rows
		}
	}
}
