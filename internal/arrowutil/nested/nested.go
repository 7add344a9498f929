// Package nested changes the fields inside Arrow's structs, lists and maps.
package nested

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// MapLeaves changes the fields that have no children, in the order of Parquet's
// columns. An extension type or a dictionary is one leaf. A type in which nothing
// changes stays the very same.
func MapLeaves(f arrow.Field, change func(arrow.Field) arrow.Field) arrow.Field {
	var children []arrow.Field
	switch t := f.Type.(type) {
	case *arrow.StructType:
		children = t.Fields()
	case arrow.ListLikeType:
		children = []arrow.Field{t.ElemField()}
	default:
		return change(f)
	}
	if children, changed := mapAll(children, change); changed {
		f.Type = withChildren(f.Type, children)
	}
	return f
}

// MapSchema is [MapLeaves] for every column. It returns s itself if nothing changes.
func MapSchema(s *arrow.Schema, change func(arrow.Field) arrow.Field) *arrow.Schema {
	if fields, changed := mapAll(s.Fields(), change); changed {
		return arrow.NewSchema(fields, new(s.Metadata()))
	}
	return s
}

func mapAll(fields []arrow.Field, change func(arrow.Field) arrow.Field) (mapped []arrow.Field, changed bool) {
	for _, f := range fields {
		mapped = append(mapped, MapLeaves(f, change))
	}
	return mapped, !slices.EqualFunc(fields, mapped, func(a, b arrow.Field) bool { return a.Type == b.Type && a.Metadata.Equal(b.Metadata) })
}

func withChildren(t arrow.DataType, children []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		entry := children[0].Type.(*arrow.StructType)
		return arrow.MapOfFields(entry.Field(0), entry.Field(1))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), children[0])
	case *arrow.ListType:
		return arrow.ListOfField(children[0])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(children[0])
	case *arrow.ListViewType:
		return arrow.ListViewOfField(children[0])
	case *arrow.LargeListViewType:
		return arrow.LargeListViewOfField(children[0])
	}
	return arrow.StructOf(children...)
}
