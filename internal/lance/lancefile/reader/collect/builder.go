package collect

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Kind is how a type is laid out in memory.
type Kind int

// The kinds. A map is a List.
const (
	Null Kind = iota
	Bool
	Fixed
	Variable // offsets, and one child of bytes
	List     // offsets, and one child
	FixedList
	Struct
	Dictionary // uint32 keys, and one child of values
)

// Builder collects the values of one array.
type Builder struct {
	// Len is the number of values. For a struct or a fixed-size list, whoever fills
	// the children directly must advance it.
	Len      int
	Children []*Builder
	// Members maps each member of a packed struct, as stored, to its index in
	// Children, or to -1 if it is not wanted. Nil means that all are, in order.
	Members []int

	arena    *Arena
	dataType arrow.DataType
	kind     Kind
	width    int // bytes per value or offset, or items per fixed-size list
	bits     int // see Bits
	data     buffer
	// validity reaches only as far as the last null. Values past it are valid.
	validity buffer
	keyed    keyed
}

// New returns an empty builder.
func (a *Arena) New(t arrow.DataType) *Builder {
	b := a.newTree(t)
	a.builders = append(a.builders, b)
	return b
}

func (a *Arena) newTree(t arrow.DataType) *Builder {
	b := &Builder{arena: a, dataType: t}
	var children []arrow.DataType
	b.kind, b.width, children = layoutOf(t)
	for _, child := range children {
		b.Children = append(b.Children, a.newTree(child))
	}
	switch b.kind {
	case Bool:
		b.bits = 1
	case Fixed:
		b.bits = 8 * b.width
	case FixedList:
		b.bits = Times(b.width, b.Children[0].bits)
	}
	b.Reset()
	return b
}

func layoutOf(t arrow.DataType) (kind Kind, width int, children []arrow.DataType) {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return Bool, 0, nil
	case *arrow.DictionaryType:
		return Dictionary, 4, []arrow.DataType{t.ValueType}
	case arrow.FixedWidthDataType:
		return Fixed, t.Bytes(), nil
	case *arrow.StringType, *arrow.BinaryType:
		return Variable, 4, []arrow.DataType{arrow.PrimitiveTypes.Uint8}
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return Variable, 8, []arrow.DataType{arrow.PrimitiveTypes.Uint8}
	case *arrow.FixedSizeListType:
		return FixedList, int(t.Len()), []arrow.DataType{t.Elem()}
	case *arrow.LargeListType:
		return List, 8, []arrow.DataType{t.Elem()}
	case arrow.ListLikeType:
		return List, 4, []arrow.DataType{t.Elem()}
	case *arrow.StructType:
		for _, f := range t.Fields() {
			children = append(children, f.Type)
		}
		return Struct, 0, children
	}
	return Null, 0, nil
}

// Arena returns the arena that b belongs to.
func (b *Builder) Arena() *Arena { return b.arena }

// Kind returns the kind of b's type.
func (b *Builder) Kind() Kind { return b.kind }

// ValueType returns b's type, or for a dictionary that of its values.
func (b *Builder) ValueType() arrow.DataType {
	if b.kind == Dictionary {
		return b.Children[0].dataType
	}
	return b.dataType
}

// Bits returns the width of one value, or 0 if that is not fixed.
func (b *Builder) Bits() int { return b.bits }

// Data returns the fixed-width values, bits or offsets collected so far.
func (b *Builder) Data() []byte { return b.data.bytes }

// Reset empties b and keeps its memory.
func (b *Builder) Reset() {
	b.Len, b.keyed = 0, keyed{}
	b.data.bytes, b.validity.bytes = b.data.bytes[:0], b.validity.bytes[:0]
	if b.kind == Variable || b.kind == List {
		clear(b.data.extend(b.arena, b.width))
	}
	for _, child := range b.Children {
		child.Reset()
	}
}

// Free releases b's memory before the arena does. It must not be used again.
func (b *Builder) Free() {
	b.data.free(b.arena)
	b.validity.free(b.arena)
	for _, child := range b.Children {
		child.Free()
	}
}

// maxHint bounds what is allocated on the strength of an estimate.
const maxHint = 256 << 20

// Expect hints that at least n more values will come, and about size bytes.
func (b *Builder) Expect(n, size int) {
	hint := func(b *Builder, bytes int) {
		b.data.reserve(b.arena, max(0, min(bytes, maxHint, (b.arena.limit-b.arena.used)/4)))
	}
	switch b.kind {
	case Fixed, Dictionary:
		hint(b, max(Times(n, b.width), size))
	case Variable:
		hint(b, Times(n, b.width))
		hint(b.Children[0], size)
	case FixedList:
		b.Children[0].Expect(Times(n, b.width), size)
	}
}

// As aborts unless b is of the given kind.
func (b *Builder) As(kind Kind) *Builder {
	if b.kind != kind {
		abort("the stored values do not fit the type %s", b.dataType)
	}
	return b
}

// Bytes returns the builder of the bytes of variable-width values.
func (b *Builder) Bytes() *Builder { return b.As(Variable).Children[0] }

// Items returns the builder of the items of fixed-size lists of the given size.
func (b *Builder) Items(size int) *Builder {
	if b.As(FixedList).width != size {
		abort("stored lists of %d items do not fit the type %s", size, b.dataType)
	}
	return b.Children[0]
}

// Member returns the builder for member i of a packed struct with n members, or
// nil if that member is not wanted.
func (b *Builder) Member(i, n int) *Builder {
	switch {
	case b.As(Struct).Members == nil && n == len(b.Children):
		return b.Children[i]
	case n != len(b.Members):
		abort("a packed struct of %d members does not fit the type %s", n, b.dataType)
	case b.Members[i] >= 0:
		return b.Children[b.Members[i]]
	}
	return nil
}

// Extend adds n values of width bytes each, and returns them for the caller to fill.
func (b *Builder) Extend(n, width int) []byte {
	if b.bits != 8*width || width == 0 {
		abort("stored values of %d bytes do not fit the type %s", width, b.dataType)
	}
	return b.innermost(n).data.extend(b.arena, Times(n, width))
}

// innermost counts n more values, and returns the builder that holds their data.
func (b *Builder) innermost(n int) *Builder {
	for b.Len += n; b.kind == FixedList; b.Len += n {
		b, n = b.Children[0], Times(n, b.width)
	}
	return b
}

// Spare returns at least n bytes past the end of a builder of bytes. What is
// written there becomes part of it through [Builder.Extend].
func (b *Builder) Spare(n int) []byte {
	b.data.reserve(b.arena, n)
	return b.data.bytes[len(b.data.bytes):cap(b.data.bytes)]
}

// AppendBits adds n booleans from a bitmap, starting at the given bit.
func (b *Builder) AppendBits(bitmap []byte, from, n int) {
	b.As(Bool).data.cover(b.arena, b.Len+n, 0)
	bitutil.CopyBitmap(bitmap, from, n, b.data.bytes, b.Len)
	b.Len += n
}

// End returns the last offset of a list or of variable-width values.
func (b *Builder) End() int {
	if b.width == 4 {
		return int(View[int32](b.data.bytes)[b.Len])
	}
	return int(View[int64](b.data.bytes)[b.Len])
}

// SetEnd moves the last offset forwards.
func (b *Builder) SetEnd(end int) {
	if b.checkEnd(end); b.width == 4 {
		View[int32](b.data.bytes)[b.Len] = int32(end)
	} else {
		View[int64](b.data.bytes)[b.Len] = int64(end)
	}
}

func (b *Builder) checkEnd(end int) {
	if end > MaxCount || b.width == 4 && end > math.MaxInt32 {
		abort("the rows hold more than the offsets of type %s can address: read fewer at a time", b.dataType)
	}
}

// EndValue adds a variable-width value: the bytes appended since the last one.
func (b *Builder) EndValue() {
	end := b.Bytes().Len
	b.data.extend(b.arena, b.width)
	b.Len++
	b.SetEnd(end)
}

// Offset is an integer that offsets are stored as.
type Offset interface {
	int32 | uint32 | int64 | uint64
}

// AppendOffsets adds len(offsets)-1 lists or variable-width values, whose lengths
// are the differences of the offsets. The caller appends their content to the child.
func AppendOffsets[T Offset](b *Builder, offsets []T) {
	if b.kind != List {
		b.As(Variable)
	}
	first, ends := offsets[0], offsets[1:]
	last, end := offsets[len(ends)], b.End()
	if first < 0 || last < first || uint64(last) > MaxCount {
		abort("offsets from %d to %d are out of order or range", first, last)
	}
	b.checkEnd(end + int(last-first))
	if dst := b.data.extend(b.arena, Times(len(ends), b.width)); b.width == 4 {
		rebase(View[int32](dst), ends, first, int32(end))
	} else {
		rebase(View[int64](dst), ends, first, int64(end))
	}
	b.Len += len(ends)
}

func rebase[D, S Offset](dst []D, ends []S, first S, base D) {
	dst, base = dst[:len(ends)], base-D(first)
	previous := first
	for i, end := range ends {
		if end < previous {
			abort("offset %d follows offset %d", end, previous)
		}
		dst[i], previous = D(end)+base, end
	}
}
