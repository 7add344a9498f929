package fsst

import (
	"encoding/binary"
	"slices"
	"sort"
	"unsafe"
)

const (
	// Each code waits for the length of the one before it, so several lanes of values take turns.
	laneCount = 8
	// roundBytes of values, and their codes, stay in cache while the lanes are joined.
	roundBytes      = 128 << 10
	leastRoundBytes = 1 << 10
)

// lane is a stretch of values that is being encoded.
type lane struct {
	// at is the next byte of the data, value the number of its value, and size where its code goes.
	at, value, size uint32
	// The lane ends before the value last. Its codes begin at start.
	last, start uint32
}

// encodeAll is [Encoder.Encode].
func (m *matcher) encodeAll(codes []byte, ends []uint32, data []byte, offsets []uint32) ([]byte, []uint32) {
	for len(offsets) > 1 {
		n := max(valuesWithin(offsets, roundBytes), 1)
		codes, ends = m.encodeRound(codes, ends, data, offsets[:n+1])
		offsets = offsets[n:]
	}
	return codes, ends
}

// valuesWithin returns how many of the first values have at most size bytes together.
func valuesWithin(offsets []uint32, size uint32) int {
	return sort.Search(len(offsets)-1, func(i int) bool { return offsets[i+1]-offsets[0] > size })
}

func (m *matcher) encodeRound(codes []byte, ends []uint32, data []byte, offsets []uint32) ([]byte, []uint32) {
	count := len(offsets) - 1
	size := offsets[count] - offsets[0]
	codes, ends = slices.Grow(codes, 2*int(size)), slices.Grow(ends, count)
	out, outEnds := codes[len(codes):][:2*size], ends[len(ends):][:count]

	// Each lane has room for the worst case, and they are moved together afterwards.
	var lanes [laneCount]lane
	var first uint32
	for i := range lanes {
		last, start := uint32(valuesWithin(offsets, uint32(uint64(size)*uint64(i+1)/laneCount))), 2*(offsets[first]-offsets[0])
		lanes[i], first = lane{at: offsets[first], value: first, size: start, last: last, start: start}, last
	}
	for {
		steps := size
		for _, l := range lanes {
			steps = min(steps, (offsets[l.last]-l.at)/8)
		}
		if steps == 0 {
			break
		}
		m.step(&lanes, steps, out, outEnds, data[:offsets[count]], offsets)
	}
	first = 0
	for _, l := range lanes {
		m.finish(&l, out, outEnds, data, offsets)
		shift := uint32(len(codes)) - l.start
		for i := first; i < l.last; i++ {
			outEnds[i] += shift
		}
		codes, first = append(codes, out[l.start:l.size]...), l.last
	}
	return codes, ends[:len(ends)+count]
}

// stepPlain encodes one symbol of each lane in turn, with no branch on where a value ends.
// Each lane must have eight bytes left for each of the steps.
func (m *matcher) stepPlain(lanes *[laneCount]lane, steps uint32, out []byte, ends []uint32, data []byte, offsets []uint32) {
	to, from := unsafe.Pointer(&out[0]), unsafe.Pointer(&data[0])
	toEnds, fromEnds := unsafe.Pointer(&ends[0]), unsafe.Pointer(&offsets[1])
	for turn := range uint(steps) * laneCount {
		l := &lanes[turn%laneCount]
		at, value, size := l.at, l.value, l.size
		left, used := *(*uint32)(unsafe.Add(fromEnds, 4*uint(value)))-at, uint32(0)
		if left > 0 {
			word := binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(from, at))[:])
			found := uint32(m.find(word, int(left)))
			pair := (*[2]byte)(unsafe.Add(to, size))
			pair[0], pair[1] = byte(found), byte(word)
			size, used = size+(found&0xFF+0x101)>>8, found>>8
		}
		*(*uint32)(unsafe.Add(toEnds, 4*uint(value))) = size
		l.at, l.value, l.size = at+used, value+(left-used-1)>>31, size
	}
}

// finish encodes the rest of a lane.
func (m *matcher) finish(l *lane, out []byte, ends []uint32, data []byte, offsets []uint32) {
	at, size := int(l.at), l.size
	for value := l.value; value < l.last; value++ {
		// Where some lanes shrink better than others, much is left.
		if left := offsets[l.last] - offsets[value]; value > l.value && left > leastRoundBytes {
			codes, _ := m.encodeRound(out[:size], ends[:value], data, offsets[value:l.last+1])
			size = uint32(len(codes))
			break
		}
		for end := int(offsets[value+1]); at < end; {
			word := wordAt(data, at)
			found := m.find(word, end-at)
			out[size+1], out[size] = byte(word), byte(found)
			size, at = size+(uint32(byte(found))+0x101)>>8, at+int(found>>8)
		}
		ends[value] = size
	}
	l.size = size
}
