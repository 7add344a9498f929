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
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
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

// Append appends the stored form of s to dst.
func (s Set) Append(dst []byte) []byte {
	start, count := len(dst), uint32(0)
	out := bytes.NewBuffer(append(dst, 0, 0, 0, 0))
	for _, high := range slices.Sorted(maps.Keys(s)) {
		group := s[high]
		if group.IsEmpty() {
			continue
		}
		group.RunOptimize()
		header := binary.LittleEndian.AppendUint32(out.AvailableBuffer(), high)
		out.Write(binary.LittleEndian.AppendUint32(header, uint32(group.GetSerializedSizeInBytes())))
		_, _ = group.WriteTo(out) // a bytes.Buffer cannot fail
		count++
	}
	binary.LittleEndian.PutUint32(out.Bytes()[start:], count)
	return out.Bytes()
}

var errCutShort = errors.New("a stored row set is cut short")

// Parse reads a stored set. fragmentRows gives the size of a fragment that is
// stored as whole.
func Parse(data []byte, fragmentRows func(id uint32) int64) (Set, error) {
	if len(data) < 4 {
		return nil, errCutShort
	}
	set, count := Set{}, binary.LittleEndian.Uint32(data)
	for data = data[4:]; count > 0; count-- {
		if len(data) < 8 || int64(binary.LittleEndian.Uint32(data[4:])) > int64(len(data)-8) {
			return nil, errCutShort
		}
		high, size := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[4:])
		group := roaring.New()
		if size == 0 {
			group.AddRange(0, uint64(fragmentRows(high)))
		} else if err := parseGroup(group, data[8:8+size]); err != nil {
			return nil, fmt.Errorf("a stored row set is damaged: %w", err)
		}
		set.Union(Set{high: group})
		data = data[8+size:]
	}
	return set, nil
}

func parseGroup(group *roaring.Bitmap, data []byte) error {
	if err := group.UnmarshalBinary(data); err != nil {
		return err
	}
	// Other writers keep runs where an array would be smaller, which is harmless.
	if err := group.Validate(); err != nil && !errors.Is(err, roaring.ErrRunIntervalSize) {
		return err
	}
	return nil
}
