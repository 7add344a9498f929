// Package rowset holds sets of 64-bit row ids or addresses, in the form that
// Lance's indexes store.
//
// The stored form is not the standard 64-bit Roaring format:
//
//	u32 number of groups
//	per group, ascending: u32 high half of the ids, u32 byte length,
//	                      portable 32-bit Roaring of the low halves
//
// A length of 0 stands for a whole fragment.
package rowset

import (
	"iter"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// Set maps the high half of an id, which in an address is the fragment, to the
// low halves.
type Set map[uint32]*roaring.Bitmap

// Group returns the low halves under one high half, adding the group if needed.
func (s Set) Group(high uint32) *roaring.Bitmap {
	if s[high] == nil {
		s[high] = roaring.New()
	}
	return s[high]
}

// Add inserts ids. It is quickest when neighbours share their high half.
func (s Set) Add(ids ...uint64) {
	var lows [512]uint32
	for len(ids) > 0 {
		high, n := ids[0]>>32, 0
		for ; n < min(len(ids), len(lows)) && ids[n]>>32 == high; n++ {
			lows[n] = uint32(ids[n])
		}
		s.Group(uint32(high)).AddMany(lows[:n])
		ids = ids[n:]
	}
}

// Contains reports whether id is in s.
func (s Set) Contains(id uint64) bool {
	group := s[uint32(id>>32)]
	return group != nil && group.Contains(uint32(id))
}

// Len returns the number of ids.
func (s Set) Len() (n int64) {
	for _, group := range s {
		n += int64(group.GetCardinality())
	}
	return n
}

// Union adds the ids of other, whose bitmaps s may keep.
func (s Set) Union(other Set) {
	for high, group := range other {
		if s[high] == nil {
			s[high] = group
		} else {
			s[high].Or(group)
		}
	}
}

// Batches yields the ids in ascending order, in a slice that it reuses.
func (s Set) Batches() iter.Seq[[]uint64] {
	return func(yield func([]uint64) bool) {
		ids := make([]uint64, min(s.Len(), 4096))
		for _, high := range slices.Sorted(maps.Keys(s)) {
			for it := s[high].ManyIterator(); len(ids) > 0; {
				n := it.NextMany64(uint64(high)<<32, ids)
				if n == 0 {
					break
				}
				if !yield(ids[:n]) {
					return
				}
			}
		}
	}
}

// Live returns the ids that live maps to, leaving out those that it refuses.
func (s Set) Live(live func(id uint64) (uint64, bool)) Set {
	result := Set{}
	for ids := range s.Batches() {
		result.Add(KeepLive(ids, live)...)
	}
	return result
}

// KeepLive is [Set.Live] for a slice, which it overwrites.
func KeepLive(ids []uint64, live func(id uint64) (uint64, bool)) []uint64 {
	kept := ids[:0]
	for _, id := range ids {
		if id, ok := live(id); ok {
			kept = append(kept, id)
		}
	}
	return kept
}
