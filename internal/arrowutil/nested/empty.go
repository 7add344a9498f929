package nested

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Empty returns an array without rows. Arrow's builders panic on most dictionaries.
func Empty(t arrow.DataType) arrow.Array {
	if d, ok := t.(*arrow.DictionaryType); ok {
		return array.NewDictionaryArray(d, Empty(d.IndexType), Empty(d.ValueType))
	}
	plain := MapLeaves(arrow.Field{Type: t}, func(leaf arrow.Field) arrow.Field {
		if d, ok := leaf.Type.(*arrow.DictionaryType); ok {
			leaf.Type = d.IndexType
		}
		return leaf
	}).Type
	empty := array.NewBuilder(memory.NewGoAllocator(), plain).NewArray()
	if plain == t {
		return empty
	}
	var children []arrow.ArrayData
	for _, child := range t.(arrow.NestedType).Fields() {
		children = append(children, Empty(child.Type).Data())
	}
	return array.MakeFromData(array.NewData(t, 0, empty.Data().Buffers(), children, 0, 0))
}
