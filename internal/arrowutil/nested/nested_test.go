package nested

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"
)

// everyNesting has a column of each type that can hold the leaf.
func everyNesting(leaf arrow.Field) *arrow.Schema {
	var fields []arrow.Field
	for _, t := range []arrow.DataType{
		arrow.StructOf(leaf), arrow.ListOfField(leaf), arrow.LargeListOfField(leaf), arrow.ListViewOfField(leaf),
		arrow.LargeListViewOfField(leaf), arrow.FixedSizeListOfField(3, leaf), arrow.ListOf(arrow.StructOf(leaf)),
		arrow.MapOfFields(arrow.Field{Type: arrow.BinaryTypes.String}, leaf), arrow.StructOf(),
	} {
		fields = append(fields, arrow.Field{Name: t.Name(), Type: t})
	}
	return arrow.NewSchema(fields, new(arrow.MetadataFrom(map[string]string{"of": "schema"})))
}

func TestMapSchema(t *testing.T) {
	leaf := arrow.Field{Name: "value", Type: arrow.PrimitiveTypes.Int32, Nullable: true}
	wider, marked := leaf, leaf
	wider.Type, marked.Metadata = arrow.PrimitiveTypes.Int64, arrow.MetadataFrom(map[string]string{"is": "marked"})
	before := everyNesting(leaf)
	require.Same(t, before, MapSchema(before, func(f arrow.Field) arrow.Field { return f }))
	for _, to := range []arrow.Field{wider, marked} {
		after := MapSchema(before, func(f arrow.Field) arrow.Field {
			if f.Name == leaf.Name {
				return to
			}
			return f
		})
		require.Equal(t, everyNesting(to), after)
	}
}
