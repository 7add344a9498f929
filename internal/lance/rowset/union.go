package rowset

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// maxDirectBytes of a group's stored sets take four times that as ids.
const maxDirectBytes = 1 << 20

// Union joins stored sets that this module wrote. A group that only one of them
// has, which is the usual case, is copied as it is.
type Union struct {
	groups []storedGroup
	// data holds the groups' bytes. When it grows, earlier groups keep the old array.
	data []byte
	ids  []uint64
}

// Add takes a copy of a stored set.
func (u *Union) Add(set []byte) (err error) {
	start := len(u.data)
	u.data = append(u.data, set...)
	u.groups, err = appendStoredGroups(u.groups, u.data[start:])
	return err
}

// Finish appends the stored union to dst, returns it with its number of ids, and
// empties u.
func (u *Union) Finish(dst []byte) (_ []byte, ids int64, err error) {
	// Sets mostly hold stretches of rows, so this order puts their ids in order too.
	slices.SortFunc(u.groups, func(a, b storedGroup) int {
		return cmp.Or(cmp.Compare(a.high, b.high), cmp.Compare(a.first(), b.first()))
	})
	start, count := len(dst), uint32(0)
	dst = append(dst, 0, 0, 0, 0)
	for groups := u.groups; len(groups) > 0; count++ {
		same := 1
		for same < len(groups) && groups[same].high == groups[0].high {
			same++
		}
		var n int64
		if same > 1 && u.readArrays(groups[:same]) {
			dst, n = appendSortedGroup(dst, u.ids), int64(len(u.ids))
		} else if dst, n, err = appendUnion(dst, groups[:same]); err != nil {
			return nil, 0, err
		}
		ids, groups = ids+n, groups[same:]
	}
	binary.LittleEndian.PutUint32(dst[start:], count)
	u.groups, u.data = u.groups[:0], u.data[:0]
	return dst, ids, nil
}

// readArrays puts the groups' distinct ids in u.ids, if they are small and all their
// containers are arrays. The library would copy an array again for each one it adds.
func (u *Union) readArrays(groups []storedGroup) (ok bool) {
	u.ids = u.ids[:0]
	size := 0
	for _, group := range groups {
		if size += len(group.lows); size > maxDirectBytes {
			return false
		}
		if u.ids, ok = group.appendArrays(u.ids); !ok {
			return false
		}
	}
	if !slices.IsSorted(u.ids) {
		slices.Sort(u.ids)
	}
	u.ids = slices.Compact(u.ids)
	return true
}

func appendUnion(dst []byte, groups []storedGroup) (_ []byte, ids int64, _ error) {
	all := make([]*roaring.Bitmap, len(groups))
	for i, group := range groups {
		all[i] = roaring.New()
		if _, err := all[i].FromBuffer(group.lows); err != nil {
			return nil, 0, err
		}
	}
	first := groups[0]
	if len(groups) == 1 {
		return append(appendHeader(dst, first.high, len(first.lows)), first.lows...), int64(all[0].GetCardinality()), nil
	}
	union := roaring.FastOr(all...)
	return appendGroup(dst, first.high, union), int64(union.GetCardinality()), nil
}
