package rowids

import (
	"cmp"
	"iter"
	"math/bits"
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
// rank among its group's live rows, so it takes two bits for each row and no more.
type Relocation struct {
	sources ByFragment[MovedFragment]
}

// MovedFragment is one of the fragments Before.
type MovedFragment struct {
	// deleted ends at the last deleted row, and then has one more word with none.
	deleted []deletedWord
	// earlier counts the group's rows before this fragment's.
	earlier uint64
	targets *targets
}

// deletedWord has the count beside the bits, so that a lookup misses the cache once.
type deletedWord struct {
	bits, before uint64
}

// NewRelocation takes the deleted rows of each fragment, which may be nil.
func NewRelocation(groups []Group, deleted func(fragment uint32) *roaring.Bitmap) *Relocation {
	sources := map[uint32]*MovedFragment{}
	for _, group := range groups {
		to := &targets{}
		var rowsIn, rowsOut uint64
		for _, f := range group.After {
			rowsOut += uint64(f.Rows)
			to.ids, to.ends = append(to.ids, f.ID), append(to.ends, rowsOut)
		}
		for _, f := range group.Before {
			source := &MovedFragment{earlier: rowsIn, targets: to}
			var before uint64
			for _, word := range append(cmp.Or(deleted(f.ID), roaring.New()).ToDense(), 0) {
				source.deleted, before = append(source.deleted, deletedWord{word, before}), before+uint64(bits.OnesCount64(word))
			}
			sources[f.ID], rowsIn = source, rowsIn+uint64(f.Rows)
		}
	}
	return &Relocation{NewByFragment(sources)}
}

// Fragment returns nil for one that is in no group.
func (r *Relocation) Fragment(id uint32) *MovedFragment { return r.sources.Get(id) }

// rank counts the group's live rows before an offset, and says whether the row there is one.
func (f *MovedFragment) rank(offset uint64) (_ uint64, live bool) {
	word, bit := f.deleted[min(offset/64, uint64(len(f.deleted)-1))], uint64(1)<<(offset%64)
	return f.earlier + offset - word.before - uint64(bits.OnesCount64(word.bits&(bit-1))), word.bits&bit == 0
}

// Address returns where the row at an offset goes, unless it is deleted.
func (f *MovedFragment) Address(offset uint32) (address uint64, live bool) {
	rank, live := f.rank(uint64(offset))
	if len(f.targets.ids) == 1 {
		return Address(f.targets.ids[0], uint32(rank)), live
	} else if live {
		address, _ = f.targets.address(rank)
	}
	return address, live
}

// address returns that of the row with a given rank, and the rank at which its fragment ends.
func (t *targets) address(rank uint64) (address, end uint64) {
	i, _ := slices.BinarySearch(t.ends, rank+1)
	if i > 0 {
		rank -= t.ends[i-1]
	}
	return Address(t.ids[i], uint32(rank)), t.ends[i]
}

// Ranges yields where the live rows between two addresses of one fragment go, as a
// start and an end for each new fragment.
func (r *Relocation) Ranges(start, end uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		f, offset := r.Fragment(uint32(start>>32)), uint64(uint32(start))
		if f == nil {
			yield(start, end)
			return
		}
		rank, _ := f.rank(offset)
		for last, _ := f.rank(offset + end - start); rank < last; {
			address, limit := f.targets.address(rank)
			rows := min(last, limit) - rank
			if !yield(address, address+rows) {
				return
			}
			rank += rows
		}
	}
}
