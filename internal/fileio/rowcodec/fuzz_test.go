package rowcodec

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func encodeRow(t testing.TB, batch arrow.RecordBatch, row int) []byte {
	e, err := NewEncoder(batch.Columns(), batch.Schema().Fields())
	require.NoError(t, err)
	encoded := e.Append(nil, row)
	require.NoError(t, e.Err())
	return encoded
}

// rebuild decodes a row, and encodes it again.
func rebuild(t *testing.T, schema *arrow.Schema, row []byte) (again []byte, err error) {
	b := NewBuilder(schema, true)
	if err := b.Append(row); err != nil {
		return nil, err
	}
	err = b.Flush(func(batch arrow.RecordBatch) error {
		for _, column := range batch.Columns() {
			require.NoError(t, array.ValidateFull(column))
		}
		again = encodeRow(t, batch, 0)
		return nil
	})
	return again, err
}

// FuzzRow requires an error, or a row that survives a round trip.
func FuzzRow(f *testing.F) {
	field := func(name string, t arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: t, Nullable: true}
	}
	schema := arrow.NewSchema([]arrow.Field{
		field("v", arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int16)),
		field("l", arrow.ListOf(arrow.StructOf(field("b", arrow.BinaryTypes.LargeBinary), field("f", arrow.FixedWidthTypes.Boolean)))),
		field("w", arrow.FixedSizeListOf(1, arrow.FixedWidthTypes.Boolean)),
	}, nil)
	const rows = `[{"v":[1,2],"l":[{"b":"YWJj","f":true},null,{}],"w":[true]},{"v":[1,null],"l":[]},{}]`
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(f, err)
	for i := range int(batch.NumRows()) {
		row := encodeRow(f, batch, i)
		for end := range len(row) + 1 {
			f.Add(row[:end])
		}
	}
	f.Add([]byte("\x00\xff\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, row []byte) {
		if first, err := rebuild(t, schema, row); err == nil {
			second, err := rebuild(t, schema, first)
			require.NoError(t, err)
			require.Equal(t, first, second)
		}
	})
}
