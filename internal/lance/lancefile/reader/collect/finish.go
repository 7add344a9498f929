package collect

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Check aborts unless the lengths of b and of all its parts agree.
func (b *Builder) Check() {
	want := b.Len
	switch b.kind {
	case Variable, List:
		want = b.End()
	case FixedList:
		want = Times(b.Len, b.width)
	case Dictionary:
		want = b.Children[0].Len
	}
	for _, child := range b.Children {
		if child.Len != want {
			abort("a part of the type %s has %d values where %d belong", b.dataType, child.Len, want)
		}
		child.Check()
	}
}

// CheckLen is [Builder.Check] for a builder that must hold n values.
func (b *Builder) CheckLen(n int) {
	if b.Len != n {
		abort("%d values were stored where %d belong", b.Len, n)
	}
	b.Check()
}

// Finish returns the array, which outlives the arena. It ends the use of b.
func (b *Builder) Finish() arrow.Array {
	b.Check()
	b.complete()
	data := b.arrayData()
	defer data.Release()
	return array.MakeFromData(data)
}

// complete does all that can abort, before any Arrow data holds a reference.
func (b *Builder) complete() {
	if b.kind == Dictionary {
		b.finishKeys()
	}
	if len(b.validity.bytes) > 0 {
		b.validity.cover(b.arena, b.Len, 0xff)
	}
	for _, child := range b.Children {
		child.complete()
	}
	if b.dataType.ID() == arrow.MAP {
		if entries := b.Children[0]; entries.nulls() > 0 || entries.Children[0].nulls() > 0 {
			abort("a map has a null key")
		}
	}
}

func (b *Builder) nulls() int {
	switch {
	case b.kind == Null:
		return b.Len
	case len(b.validity.bytes) == 0:
		return 0
	}
	return b.Len - bitutil.CountSetBits(b.validity.bytes, 0, b.Len)
}

func (b *Builder) arrayData() *array.Data {
	buffers, nulls := []*memory.Buffer{nil}, b.nulls()
	if nulls > 0 && b.kind != Null {
		buffers[0] = b.validity.finished()
	}
	if b.kind != Null && b.kind != FixedList && b.kind != Struct {
		buffers = append(buffers, b.data.finished())
	}
	if b.kind == Variable {
		return array.NewData(b.dataType, b.Len, append(buffers, b.Bytes().data.finished()), nil, nulls, 0)
	}
	children := make([]arrow.ArrayData, len(b.Children))
	for i, child := range b.Children {
		children[i] = child.arrayData()
		defer children[i].Release()
	}
	if b.kind == Dictionary {
		return array.NewDataWithDictionary(b.dataType, b.Len, buffers, nulls, 0, children[0].(*array.Data))
	}
	return array.NewData(b.dataType, b.Len, buffers, children, nulls, 0)
}
