package rowset

import (
	"encoding/binary"
	"slices"
)

// A Roaring bitmap without run containers is
//
//	u32 cookie, u32 containers
//	per container: u16 high half, u16 values minus 1
//	per container: u32 offset of its values
//	per container: its values as u16, or past 4096 of them 65536 bits
const (
	noRunsCookie   = 12346
	maxArrayValues = 4096
	bitsBytes      = 1 << 16 / 8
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
		dst, ids = appendSortedGroup(dst, group), ids[len(group):]
	}
	binary.LittleEndian.PutUint32(dst[start:], count)
	return dst
}

func appendSortedGroup(dst []byte, ids []uint64) []byte {
	var few [16][]uint64
	high := uint32(ids[0] >> 32)
	if containers, ok := plainContainers(few[:0], ids); ok {
		return appendContainers(dst, high, containers)
	}
	set := Set{}
	set.Add(ids...)
	return appendGroup(dst, high, set[high])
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

// plainContainers cuts a group up, and reports whether no id repeats and no
// container would be smaller as runs. Writing those straight from the ids is far
// quicker than building a bitmap first.
func plainContainers(containers [][]uint64, ids []uint64) (_ [][]uint64, ok bool) {
	for len(ids) > 0 {
		container, runs := leading(ids, 16), 1
		previous := container[0]
		for _, id := range container[1:] {
			if id == previous {
				return nil, false
			}
			runs += int((previous + 1 - id) >> 63) // 1 after a gap
			previous = id
		}
		if 2+4*runs < containerBytes(container) {
			return nil, false
		}
		containers, ids = append(containers, container), ids[len(container):]
	}
	return containers, true
}

func containerBytes(container []uint64) int { return min(2*len(container), bitsBytes) }

func appendContainers(dst []byte, high uint32, containers [][]uint64) []byte {
	le, offset := binary.LittleEndian, 8+8*len(containers)
	size := offset
	for _, container := range containers {
		size += containerBytes(container)
	}
	dst = appendHeader(slices.Grow(dst, 8+size), high, size)
	dst = le.AppendUint32(le.AppendUint32(dst, noRunsCookie), uint32(len(containers)))
	for _, container := range containers {
		dst = le.AppendUint16(le.AppendUint16(dst, uint16(container[0]>>16)), uint16(len(container)-1))
	}
	for _, container := range containers {
		dst, offset = le.AppendUint32(dst, uint32(offset)), offset+containerBytes(container)
	}
	for _, container := range containers {
		out := dst[len(dst):][:containerBytes(container)]
		if dst = dst[:len(dst)+len(out)]; len(container) > maxArrayValues {
			putBits((*[bitsBytes]byte)(out), container)
			continue
		}
		for i, id := range container {
			le.PutUint16(out[2*i:], uint16(id))
		}
	}
	return dst
}

func putBits(out *[bitsBytes]byte, ids []uint64) {
	clear(out[:])
	for _, id := range ids {
		out[uint16(id)/8] |= 1 << (id % 8)
	}
}

// plain returns the headers and the values of the containers, or nil if some are runs.
func (g storedGroup) plain() (headers, values []byte) {
	le := binary.LittleEndian
	if len(g.lows) < 8 || le.Uint32(g.lows) != noRunsCookie {
		return nil, nil
	}
	count := int(le.Uint32(g.lows[4:]))
	if count == 0 || len(g.lows) < 8+8*count+2 {
		return nil, nil
	}
	return g.lows[8:][:4*count], g.lows[8+8*count:]
}

// first returns the least low half, if the first container is an array.
func (g storedGroup) first() uint32 {
	headers, values := g.plain()
	if headers == nil {
		return 0
	}
	return uint32(binary.LittleEndian.Uint16(headers))<<16 | uint32(binary.LittleEndian.Uint16(values))
}

// appendArrays appends the group's ids, and reports whether all its containers were arrays.
func (g storedGroup) appendArrays(ids []uint64) (_ []uint64, ok bool) {
	le := binary.LittleEndian
	headers, values := g.plain()
	for ok = headers != nil; len(headers) > 0; headers = headers[4:] {
		base, count := uint64(g.high)<<32|uint64(le.Uint16(headers))<<16, int(le.Uint16(headers[2:]))+1
		if count > maxArrayValues || len(values) < 2*count {
			return ids, false
		}
		ids = slices.Grow(ids, count)
		out := ids[len(ids):][:count]
		for i := range out {
			out[i] = base | uint64(le.Uint16(values[2*i:]))
		}
		ids, values = ids[:len(ids)+count], values[2*count:]
	}
	return ids, ok
}
