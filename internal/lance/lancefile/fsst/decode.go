package fsst

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"unsafe"
)

// Offset is a position in a buffer of values.
type Offset interface {
	~int32 | ~int64 | ~uint32 | ~uint64 | ~int
}

const (
	blockCodes = 512
	eachByte   = 0x0101010101010101
	eachPair   = 0x0001000100010001
	// midEscape marks a literal byte, at which no value can start.
	midEscape = math.MaxUint16
)

var (
	errOffsets  = errors.New("the offsets of FSST values are out of order or out of bounds")
	errCode     = errors.New("an FSST value holds an unknown code or ends in an escape")
	errOverflow = errors.New("the decoded FSST values are too long for their offsets")
)

// Decode appends each value codes[offsets[i]:offsets[i+1]], decoded, to data,
// and the length of data after it to ends. It may overwrite spare capacity.
func Decode[In, Out Offset](t *Table, data []byte, ends []Out, codes []byte, offsets []In) ([]byte, []Out, error) {
	if len(offsets) < 2 {
		return data, ends, nil
	}
	first, last := uint64(offsets[0]), uint64(offsets[len(offsets)-1])
	if first > last || last > uint64(len(codes)) || !slices.IsSorted(offsets) {
		return nil, nil, errOffsets
	}
	offsets = offsets[1:]
	ends = slices.Grow(ends, len(offsets))
	// The codes are expanded with no regard to where values end, which a
	// processor could not predict; the ends are looked up afterwards.
	var b block
	for at := int(first); len(offsets) > 0; {
		base, used := len(data), 0
		if data, used = b.expand(t, data, codes[at:last]); used < 0 {
			return nil, nil, errCode
		}
		for ; len(offsets) > 0 && int(offsets[0]) <= at+used; offsets = offsets[1:] {
			position := b.positions[int(offsets[0])-at]
			if position == midEscape {
				return nil, nil, errCode
			}
			ends = append(ends, Out(base+int(position)))
		}
		at += used
	}
	if int(Out(len(data))) != len(data) {
		return nil, nil, errOverflow
	}
	return data, ends, nil
}

// AppendValue appends one decoded value to data. It may overwrite spare capacity.
func (t *Table) AppendValue(data, codes []byte) ([]byte, error) {
	var b block
	for len(codes) > 0 {
		var used int
		if data, used = b.expand(t, data, codes); used < 0 {
			return nil, errCode
		}
		codes = codes[used:]
	}
	return data, nil
}

// block records where the output of each code starts.
type block struct {
	positions [blockCodes + 2]uint16
}

// expand decodes about blockCodes codes onto data. It returns how many it used,
// or -1 if they are damaged.
func (b *block) expand(t *Table, data, codes []byte) (_ []byte, used int) {
	n := min(len(codes), blockCodes)
	if t.stored {
		for i := range n + 1 {
			b.positions[i] = uint16(i)
		}
		return append(data, codes[:n]...), n
	}
	data = slices.Grow(data, 8*n+8)
	out := unsafe.Pointer(&data[:len(data)+1][len(data)])
	i, size := 0, 0
	for i < n {
		if i, size = b.expandSymbols(t, out, codes[:n], i, size); i == n {
			break
		}
		if codes[i] != escape || i+1 == len(codes) {
			return nil, -1
		}
		b.positions[i], b.positions[i+1] = uint16(size), midEscape
		*(*byte)(unsafe.Add(out, size)) = codes[i+1]
		i, size = i+2, size+1
	}
	b.positions[i] = uint16(size)
	return data[:len(data)+size], i
}

// expandSymbols decodes from codes[i] up to the first code without a symbol.
// There must be room at out for 8 bytes a code.
func (b *block) expandSymbols(t *Table, out unsafe.Pointer, codes []byte, i, size int) (int, int) {
	for i, size = b.expandEights(t, out, codes, i, size); i < len(codes) && t.lengths[codes[i]] != 0; i++ {
		word, length := t.words[codes[i]], int(t.lengths[codes[i]])
		b.positions[i] = uint16(size)
		store64(out, size, word)
		size += length
	}
	return i, size
}

// expandEightsPlain is expandSymbols for whole groups of eight codes.
func (b *block) expandEightsPlain(t *Table, out unsafe.Pointer, codes []byte, i, size int) (int, int) {
	for ; i+8 <= len(codes); i += 8 {
		// With the eight lengths in one word, a byte each, one test finds any zero and
		// one product gives all their running sums.
		c := (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(codes)), i))
		lengths := uint64(t.lengths[c[0]]) | uint64(t.lengths[c[1]])<<8 | uint64(t.lengths[c[2]])<<16 | uint64(t.lengths[c[3]])<<24 |
			uint64(t.lengths[c[4]])<<32 | uint64(t.lengths[c[5]])<<40 | uint64(t.lengths[c[6]])<<48 | uint64(t.lengths[c[7]])<<56
		if (lengths-eachByte)&(0x80*eachByte) != 0 {
			break
		}
		ends := lengths * eachByte
		store64(unsafe.Pointer(&b.positions), 2*i, widen(ends<<8)+uint64(size)*eachPair)
		store64(unsafe.Pointer(&b.positions), 2*i+8, widen(ends>>24)+uint64(size)*eachPair)
		at := unsafe.Add(out, size)
		store64(at, 0, t.words[c[0]])
		store64(at, int(uint8(ends)), t.words[c[1]])
		store64(at, int(uint8(ends>>8)), t.words[c[2]])
		store64(at, int(uint8(ends>>16)), t.words[c[3]])
		store64(at, int(uint8(ends>>24)), t.words[c[4]])
		store64(at, int(uint8(ends>>32)), t.words[c[5]])
		store64(at, int(uint8(ends>>40)), t.words[c[6]])
		store64(at, int(uint8(ends>>48)), t.words[c[7]])
		size += int(ends >> 56)
	}
	return i, size
}

// widen spreads the four low bytes of x over 16 bits each.
func widen(x uint64) uint64 {
	x = uint64(uint32(x))
	x = (x | x<<16) & 0x0000FFFF0000FFFF
	return (x | x<<8) & (0xFF * eachPair)
}

func store64(p unsafe.Pointer, at int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(p, at))[:], word)
}
