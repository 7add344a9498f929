package rowset

import (
	"encoding/binary"
	"slices"
)

// A Roaring bitmap whose containers are all arrays is
//
//	u32 cookie, u32 containers
//	per container: u16 high half, u16 values minus 1
//	per container: u32 offset of its values
//	the values, as u16
const (
	noRunsCookie   = 12346
	maxArrayValues = 4096
)

// AppendIDs appends the stored form of a set of the given ids, which it
// may reorder.
func AppendIDs(dst []byte, ids []uint64) []byte {
	if !slices.IsSorted(ids) {
		slices.Sort(ids)
	}
	start, count := len(dst), uint32(0)
	for dst = append(dst, 0, 0, 0, 0); len(ids) > 0; count++ {
		group := leading(ids, 32)
		ids = ids[len(group):]
		high := uint32(group[0] >> 32)
		if containers, ok := arrayContainers(group); ok {
			dst = appendArrays(dst, high, containers, len(group))
		} else {
			set := Set{}
			set.Add(group...)
			dst = appendGroup(dst, high, set[high])
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], count)
	return dst
}

// leading returns the ids that share all but the given low bits with the first.
func leading(ids []uint64, lowBits int) []uint64 {
	last := ids[0] | (1<<lowBits - 1)
	n, found := slices.BinarySearch(ids, last)
	if found {
		n++
	}
	return ids[:n]
}

// arrayContainers cuts a group up, and reports whether arrays suit every
// container. Writing those straight from the ids is far quicker than
// building a bitmap first.
func arrayContainers(ids []uint64) (containers [][]uint64, ok bool) {
	for len(ids) > 0 {
		container, runs := leading(ids, 16), 1
		for i := 1; i < len(container); i++ {
			runs += int(min(container[i]-container[i-1]-1, 1))
			if container[i] == container[i-1] {
				return nil, false
			}
		}
		if len(container) > maxArrayValues || 2*runs+1 < len(container) {
			return nil, false
		}
		containers, ids = append(containers, container), ids[len(container):]
	}
	return containers, true
}

func appendArrays(dst []byte, high uint32, containers [][]uint64, values int) []byte {
	le, offset := binary.LittleEndian, 8+8*len(containers)
	dst = appendHeader(slices.Grow(dst, 8+offset+2*values), high, offset+2*values)
	dst = le.AppendUint32(le.AppendUint32(dst, noRunsCookie), uint32(len(containers)))
	for _, container := range containers {
		dst = le.AppendUint16(le.AppendUint16(dst, uint16(container[0]>>16)), uint16(len(container)-1))
	}
	for _, container := range containers {
		dst, offset = le.AppendUint32(dst, uint32(offset)), offset+2*len(container)
	}
	for _, container := range containers {
		for _, id := range container {
			dst = le.AppendUint16(dst, uint16(id))
		}
	}
	return dst
}
