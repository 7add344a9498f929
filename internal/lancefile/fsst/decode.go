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

// Slack is the spare capacity past the decoded bytes that keeps [Decode] and
// [Table.AppendValue] from growing their output.
const Slack = 8 * (blockCodes + 1)

const (
	blockCodes = 512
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
	emit := func(code byte, position *uint16) bool {
		*position = uint16(size)
		store64(out, size, t.words[code])
		length := int(t.lengths[code])
		size += length
		return length != 0
	}
	for ; i+4 <= len(codes); i += 4 {
		c := (*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(codes)), i))
		p := (*[4]uint16)(unsafe.Add(unsafe.Pointer(&b.positions), 2*i))
		switch {
		case !emit(c[0], &p[0]):
			return i, size
		case !emit(c[1], &p[1]):
			return i + 1, size
		case !emit(c[2], &p[2]):
			return i + 2, size
		case !emit(c[3], &p[3]):
			return i + 3, size
		}
	}
	for i < len(codes) && emit(codes[i], &b.positions[i]) {
		i++
	}
	return i, size
}

func store64(p unsafe.Pointer, at int, word uint64) {
	binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(p, at))[:], word)
}
