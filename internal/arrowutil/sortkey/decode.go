package sortkey

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Decode turns keys back into Arrow values. The result shares memory with l and
// with scratch, so it is good until either is next used.
func (c Codec) Decode(l *List, scratch *[]byte) arrow.Array {
	return c.array(l, scratch, nil, 0)
}

// Array builds an array from keys in the form of [Codec.Key], nil being null.
func (c Codec) Array(keys [][]byte) arrow.Array {
	filler := make([]byte, 8)
	if c.Wide() {
		filler = make([]byte, c.width)
	}
	list, nulls := List{Wide: c.Wide()}, 0
	list.Reset()
	validity := make([]byte, bitutil.BytesForBits(int64(len(keys))))
	for i, key := range keys {
		if key == nil {
			key = filler
			nulls++
		} else {
			bitutil.SetBit(validity, i)
		}
		list.Add(key)
	}
	return c.array(&list, new([]byte), memory.NewBufferBytes(validity), nulls)
}

func (c Codec) array(l *List, scratch *[]byte, validity *memory.Buffer, nulls int) arrow.Array {
	buffers := []*memory.Buffer{validity, memory.NewBufferBytes(c.decodeValues(l, scratch))}
	if c.class >= varBytes {
		buffers = append(buffers, memory.NewBufferBytes(l.Data))
	}
	data := array.NewData(c.Type, l.Len(), buffers, nil, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}

// decodeValues returns Arrow's buffer 1: the values, or their offsets.
func (c Codec) decodeValues(l *List, scratch *[]byte) []byte {
	space := func(n int) []byte {
		*scratch = (*scratch)[:0]
		return extend(scratch, n)
	}
	switch c.class {
	case varBytes:
		return arrow.GetBytes(l.Offsets)
	case fixedBytes:
		return l.Data
	case largeVarBytes:
		out := space(8 * len(l.Offsets))
		offsets := arrow.GetData[int64](out)
		for i, offset := range l.Offsets {
			offsets[i] = int64(offset)
		}
		return out
	case decimal:
		out := space(len(l.Data))
		copy(out, l.Data)
		for value := range slices.Chunk(out, c.width) {
			value[0] ^= 0x80
			slices.Reverse(value)
		}
		return out
	case boolean:
		out := space(int(bitutil.BytesForBits(int64(len(l.Words)))))
		clear(out)
		for i, w := range l.Words {
			if w != 0 {
				bitutil.SetBit(out, i)
			}
		}
		return out
	}
	out := space(c.width * len(l.Words))
	switch c.width {
	case 1:
		decodeWords(c, out, l.Words)
	case 2:
		decodeWords(c, arrow.GetData[uint16](out), l.Words)
	case 4:
		decodeWords(c, arrow.GetData[uint32](out), l.Words)
	default:
		decodeWords(c, arrow.GetData[uint64](out), l.Words)
	}
	return out
}

func decodeWords[T arrow.UintType](c Codec, dst []T, src []uint64) {
	sign, dst := T(c.signBit()), dst[:len(src)]
	switch c.class {
	case float:
		shift := uint(8*c.width-1) & 63
		for i, w := range src {
			dst[i] = T(w) ^ ((T(w)>>shift - 1) | sign)
		}
	case signed:
		for i, w := range src {
			dst[i] = T(w) ^ sign
		}
	default:
		for i, w := range src {
			dst[i] = T(w)
		}
	}
}

// Numbers wraps a slice as an Arrow array of the given type, without copying it.
func Numbers[T uint32 | uint64 | float32](t arrow.DataType, values []T) arrow.Array {
	data := array.NewData(t, len(values), []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}, nil, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
