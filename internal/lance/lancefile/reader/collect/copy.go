package collect

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// Append adds the values from index from up to to of src, which has b's type.
func (b *Builder) Append(src *Builder, from, to int) {
	n := to - from
	b.CopyNulls(src, from, to)
	switch b.kind {
	case Bool:
		b.AppendBits(src.data.bytes, from, n)
	case Fixed:
		copy(b.Extend(n, b.width), src.data.bytes[from*b.width:])
	case Variable, List:
		if b.width == 4 {
			appendLists[int32](b, src, from, to)
		} else {
			appendLists[int64](b, src, from, to)
		}
	case Dictionary:
		b.appendKeys(src.Children[0], View[uint32](src.data.bytes)[from:to])
	case FixedList:
		b.Children[0].Append(src.Children[0], from*b.width, to*b.width)
		b.Len += n
	default:
		for i, child := range b.Children {
			child.Append(src.Children[i], from, to)
		}
		b.Len += n
	}
}

func appendLists[T Offset](b, src *Builder, from, to int) {
	offsets := View[T](src.data.bytes)
	AppendOffsets(b, offsets[from:to+1])
	b.Children[0].Append(src.Children[0], int(offsets[from]), int(offsets[to]))
}

// Take adds the values of a dictionary at the given indices, which it may change.
// The dictionary has b's [Builder.ValueType]. An index may be out of range only
// where b is already marked as null.
func (b *Builder) Take(dictionary *Builder, indices []uint32) {
	b.checkIndices(dictionary, indices)
	switch {
	case dictionary.Len == 0:
		b.AppendZeros(len(indices))
	case b.kind == Dictionary:
		b.appendKeys(dictionary, indices)
	case b.kind == Variable && b.width == 4:
		takeVariable[int32](b, dictionary, indices)
	case b.kind == Variable:
		takeVariable[int64](b, dictionary, indices)
	case b.kind == Fixed:
		takeFixed(b.Extend(len(indices), b.width), dictionary.data.bytes, indices, b.width)
	default:
		for _, index := range indices {
			b.Append(dictionary, int(index), int(index)+1)
		}
	}
}

// Repeat adds n copies of the one value in src.
func (b *Builder) Repeat(src *Builder, n int) {
	var zeros [1024]uint32
	for ; n > 0; n -= len(zeros) {
		b.Take(src, zeros[:min(n, len(zeros))])
	}
}

// checkIndices also carries the dictionary's nulls over to b.
func (b *Builder) checkIndices(dictionary *Builder, indices []uint32) {
	size := dictionary.Len
	for i := firstAtLeast(indices, 0, size); i < len(indices); i = firstAtLeast(indices, i+1, size) {
		if !b.isNull(b.Len + i) {
			abort("index %d is outside a dictionary of %d values", indices[i], size)
		}
		indices[i] = 0
	}
	if len(dictionary.validity.bytes) == 0 {
		return
	}
	for i, index := range indices {
		if dictionary.isNull(int(index)) {
			b.SetNull(b.Len + i)
		}
	}
}

func firstAtLeast(indices []uint32, from, limit int) int {
	for i, index := range indices[from:] {
		if int(index) >= limit {
			return from + i
		}
	}
	return len(indices)
}

func takeFixed(dst, values []byte, indices []uint32, width int) {
	switch width {
	case 4:
		gather[uint32](dst, values, indices)
	case 8:
		gather[uint64](dst, values, indices)
	case 16:
		gather[[2]uint64](dst, values, indices)
	default:
		for i, index := range indices {
			copy(dst[i*width:][:width], values[int(index)*width:])
		}
	}
}

func gather[T any](dst, values []byte, indices []uint32) {
	out, in := View[T](dst)[:len(indices)], View[T](values)
	for i, index := range indices {
		out[i] = in[index]
	}
}

// shortCopy is the length up to which moving a fixed number of bytes, and letting
// the next value overwrite the excess, beats a call to copy.
const shortCopy = 16

func takeVariable[T int32 | int64](b, dictionary *Builder, indices []uint32) {
	offsets, values := View[T](dictionary.data.bytes), dictionary.Bytes().data.bytes
	start := b.End()
	ends := View[T](b.data.extend(b.arena, Times(len(indices), b.width)))
	end := start
	for i, index := range indices {
		end += int(offsets[index+1] - offsets[index])
		ends[i] = T(end)
	}
	b.checkEnd(end)
	b.Len += len(indices)
	dst, at := b.Bytes().Extend(end-start, 1), 0
	for _, index := range indices {
		from, n := int(offsets[index]), int(offsets[index+1]-offsets[index])
		if n <= shortCopy && at+shortCopy <= len(dst) && from+shortCopy <= cap(values) {
			*(*[shortCopy]byte)(dst[at:]) = [shortCopy]byte(values[from : from+shortCopy])
		} else {
			copy(dst[at:], values[from:from+n])
		}
		at += n
	}
}

// IndexType returns the unsigned integer type of the given width.
func IndexType(bits int) (arrow.DataType, error) {
	switch bits {
	case 8:
		return arrow.PrimitiveTypes.Uint8, nil
	case 16:
		return arrow.PrimitiveTypes.Uint16, nil
	case 32:
		return arrow.PrimitiveTypes.Uint32, nil
	case 64:
		return arrow.PrimitiveTypes.Uint64, nil
	}
	return nil, fmt.Errorf("indices of %d bits are not supported", bits)
}

// Indices returns the unsigned integers in b, for [Builder.Take]. It may change
// b's memory, so b must be reset before further use.
func (b *Builder) Indices() []uint32 {
	if b.As(Fixed).width == 4 {
		return View[uint32](b.data.bytes)
	}
	size := len(b.data.bytes)
	indices := View[uint32](b.data.extend(b.arena, Times(b.Len, 4)))
	switch stored := b.data.bytes[:size]; b.width {
	case 1:
		toIndices(indices, stored)
	case 2:
		toIndices(indices, View[uint16](stored))
	default:
		toIndices(indices, View[uint64](stored))
	}
	return indices
}

func toIndices[T uint8 | uint16 | uint64](dst []uint32, src []T) {
	for i := range dst {
		dst[i] = uint32(min(uint64(src[i]), math.MaxUint32))
	}
}
