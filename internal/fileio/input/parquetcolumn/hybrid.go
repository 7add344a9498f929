package parquetcolumn

import (
	"encoding/binary"
	"slices"
)

// unpackGroups is how many groups of eight numbers are unpacked at a time.
const unpackGroups = 64

// hybrid reads levels or dictionary keys. They are runs, each behind a varint:
//
//	count<<1       one number, in whole bytes, that stands count times
//	groups<<1 | 1  eight numbers a group, packed from the low bit on
type hybrid struct {
	data  []byte
	width int
	// Next come repeats times value, then unpacked, and then the groups that data starts with.
	value    uint32
	repeats  int
	unpacked []uint32
	groups   int
	space    [8 * unpackGroups]uint32
}

func (h *hybrid) reset(data []byte, width int) {
	check(width <= 32)
	h.data, h.width, h.repeats, h.unpacked, h.groups = data, width, 0, nil, 0
}

// constant makes h give n zeros, for levels that a column does not store.
func (h *hybrid) constant(n int) {
	h.reset(nil, 0)
	h.value, h.repeats = 0, n
}

// fill makes sure that repeats or unpacked has a number.
func (h *hybrid) fill() {
	for h.repeats == 0 && len(h.unpacked) == 0 {
		if h.groups > 0 {
			h.unpack()
			continue
		}
		header, n := binary.Uvarint(h.data)
		check(n > 0 && header < 1<<32)
		if h.data = h.data[n:]; header&1 == 1 {
			h.groups = int(header >> 1)
			continue
		}
		var value [4]byte
		size := (h.width + 7) / 8
		check(size <= len(h.data))
		copy(value[:], h.data[:size])
		h.value, h.repeats, h.data = le.Uint32(value[:]), int(header>>1), h.data[size:]
	}
}

func (h *hybrid) unpack() {
	groups := min(h.groups, unpackGroups)
	size := min(groups*h.width, len(h.data))
	packed, n := h.data, 8*groups
	if size < groups*h.width { // some writers leave out the padding of the last group
		n = 8 * size / h.width
		check(n > 0)
	}
	if len(packed) < size+8 {
		packed = slices.Concat(packed, make([]byte, 8))
	}
	h.unpacked, h.groups, h.data = h.space[:n], h.groups-groups, h.data[size:]
	unpack(h.unpacked, packed, uint(h.width))
}

// unpack reads up to eight bytes past the last number.
func unpack(dst []uint32, packed []byte, width uint) {
	mask, bit := uint64(1)<<width-1, uint(0)
	for ; width <= 14 && len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
		word, shift := le.Uint64(packed[bit/8:])>>(bit%8), width&15
		dst[0], dst[1], dst[2], dst[3] = uint32(word&mask), uint32(word>>shift&mask), uint32(word>>(2*shift)&mask), uint32(word>>(3*shift)&mask)
	}
	for i := range dst {
		dst[i], bit = uint32(le.Uint64(packed[bit/8:])>>(bit%8)&mask), bit+width
	}
}

// run returns the next number, and how often it is known to repeat. The caller
// takes some of those by lowering repeats.
func (h *hybrid) run() (value uint32, repeats int) {
	if h.fill(); h.repeats == 0 {
		n := 1
		for n < len(h.unpacked) && h.unpacked[n] == h.unpacked[0] {
			n++
		}
		h.value, h.repeats, h.unpacked = h.unpacked[0], n, h.unpacked[n:]
	}
	return h.value, h.repeats
}

// take returns from 1 to most numbers, which are valid until the next call. It cannot be mixed with run.
func (h *hybrid) take(most int) (numbers []uint32) {
	if h.fill(); h.repeats == 0 {
		n := min(most, len(h.unpacked))
		numbers, h.unpacked = h.unpacked[:n], h.unpacked[n:]
		return numbers
	}
	numbers = h.space[:min(most, h.repeats, len(h.space))]
	for i := range numbers {
		numbers[i] = h.value
	}
	h.repeats -= len(numbers)
	return numbers
}
