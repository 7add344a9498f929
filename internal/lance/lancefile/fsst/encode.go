package fsst

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unsafe"
)

// Encoder compresses values with one table. It is safe for concurrent use.
type Encoder struct {
	// Exactly one of the two is set.
	greedy *matcher
	pairs  *pairCoder
}

// Table returns the symbols in Lance's form.
func (e *Encoder) Table() []byte {
	if e.pairs != nil {
		return e.pairs.table.serialise()
	}
	return e.greedy.table.serialise()
}

// Encode appends each value data[offsets[i]:offsets[i+1]], compressed, to codes,
// and the length of codes after it to ends. A value may double in size.
func (e *Encoder) Encode(codes []byte, ends []uint32, data []byte, offsets []uint32) ([]byte, []uint32) {
	if e.greedy != nil {
		return e.greedy.encodeAll(codes, ends, data, offsets)
	}
	for i := 1; i < len(offsets); i++ {
		value := data[offsets[i-1]:offsets[i]]
		codes = slices.Grow(codes, 2*len(value)+8)
		codes = codes[:len(codes)+e.pairs.encode(codes[len(codes):cap(codes)], value)]
		ends = append(ends, uint32(len(codes)))
	}
	return codes, ends
}

// Size returns how many bytes the values take when compressed.
func (e *Encoder) Size(values [][]byte) (size int) {
	var codes []byte
	var end [1]uint32
	for _, v := range values {
		codes, _ = e.Encode(codes[:0], end[:0], v, []uint32{0, uint32(len(v))})
		size += len(codes)
	}
	return size
}

// symbol is 1 to 8 bytes, the first in the low end of word.
type symbol struct {
	word   uint64
	length uint8
}

// match is a code in the low byte, and above it the number of bytes it covers.
type match uint16

const (
	escaped  match = 1<<8 | escape
	hashBits       = 11
)

// matcher finds a long symbol at each position. Of the symbols that share their
// first three bytes it holds only one, so one probe is enough.
type matcher struct {
	table Table
	// single is indexed by the next byte, and short by the next two.
	single [256]match
	short  [1 << 16]match
	long   [1 << hashBits]longSymbol
}

type longSymbol struct {
	word, mask uint64
	match      match
}

func slotOf(word uint64) uint32 { return uint32(word) << 8 * 0x9E3779B1 >> (32 - hashBits) }

// fill takes symbols, best first, until the table is full.
func (m *matcher) fill(symbols []symbol) {
	m.table = Table{}
	for i := range m.long {
		m.long[i] = longSymbol{word: 1} // no masked word equals it
	}
	for i := range m.single {
		m.single[i] = escaped
	}
	for _, s := range symbols {
		if m.table.count == maxSymbols {
			break
		}
		slot := &m.long[slotOf(s.word)]
		if s.length > 2 && slot.mask != 0 || s.hasFiller() {
			continue
		}
		found := match(s.length)<<8 | match(m.table.add(s))
		if s.length == 1 {
			m.single[s.word] = found
		} else if s.length > 2 {
			*slot = longSymbol{s.word, ^uint64(0) >> (64 - 8*s.length), found}
		}
	}
	for i := 0; i < len(m.short); i += 256 {
		copy(m.short[i:], m.single[:])
	}
	for code, length := range m.table.lengths {
		if length == 2 {
			m.short[m.table.words[code]] = 2<<8 | match(code)
		}
	}
}

// find returns the match for word, of which only the first left bytes count.
func (m *matcher) find(word uint64, left int) match {
	word |= fillers[left&((left-8)>>63)&7] // min would be a branch
	slot := &m.long[slotOf(word)]
	found, long := uint32(m.short[uint16(word)]), uint32(slot.match)
	if word&slot.mask == slot.word {
		found = long
	}
	return match(found)
}

// fillers blot out what follows a value's last few bytes, with a byte that no symbol goes on with.
var fillers = [8]uint64{1: 1<<64 - 1<<8, 1<<64 - 1<<16, 1<<64 - 1<<24, 1<<64 - 1<<32, 1<<64 - 1<<40, 1<<64 - 1<<48, 1<<64 - 1<<56}

// hasFiller reports whether s has, after its first byte, the one that UTF-8 never uses.
func (s symbol) hasFiller() bool {
	return bytes.IndexByte(binary.LittleEndian.AppendUint64(make([]byte, 0, 8), s.word)[1:], 0xFF) >= 0
}

func wordAt(data []byte, i int) uint64 {
	if i+8 <= len(data) {
		return binary.LittleEndian.Uint64(data[i:])
	}
	var padded [8]byte
	copy(padded[:], data[i:])
	return binary.LittleEndian.Uint64(padded[:])
}

// pairCoder always takes two bytes at a time, so no step waits for the one
// before it. That is several times as fast as matching, and as small for text
// without long repeats: hex, digits, UUIDs.
type pairCoder struct {
	table Table
	// An entry holds up to 4 bytes of output, and their count from bit 32.
	single [256]uint64
	pair   [1 << 16]uint64
}

// newPairCoder takes symbols of one or two bytes.
func newPairCoder(symbols []symbol) *pairCoder {
	c := new(pairCoder)
	for b := range c.single {
		c.single[b] = 2<<32 | uint64(b)<<8 | escape
	}
	for _, s := range symbols {
		if code := 1<<32 | uint64(c.table.add(s)); s.length == 1 {
			c.single[s.word] = code
		} else {
			c.pair[s.word] = code
		}
	}
	for i := range c.pair {
		if c.pair[i] == 0 {
			first, second := c.single[uint8(i)], c.single[uint8(i>>8)]
			c.pair[i] = first + second>>32<<32 + uint64(uint32(second))<<(first>>32*8)
		}
	}
	return c
}

// encode compresses value, and returns the size. out must have room for twice
// the value and 8 bytes.
func (c *pairCoder) encode(out, value []byte) (size int) {
	p := unsafe.Pointer(unsafe.SliceData(out))
	emit := func(entry uint64) {
		store64(p, size, entry)
		size += int(entry >> 32)
	}
	i := 0
	for ; i+8 <= len(value); i += 8 {
		in := (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(value)), i))
		emit(c.pair[binary.LittleEndian.Uint16(in[0:])])
		emit(c.pair[binary.LittleEndian.Uint16(in[2:])])
		emit(c.pair[binary.LittleEndian.Uint16(in[4:])])
		emit(c.pair[binary.LittleEndian.Uint16(in[6:])])
	}
	for ; i+1 < len(value); i += 2 {
		emit(c.pair[uint16(value[i])|uint16(value[i+1])<<8])
	}
	if i < len(value) {
		emit(c.single[value[i]])
	}
	return size
}
