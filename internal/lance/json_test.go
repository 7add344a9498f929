package lance_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
)

func TestJSONIsScannedAndWrittenInEitherForm(t *testing.T) {
	source := newFixture(t, `values = pa.array(['{"b": 2, "a": [1.50]}', None, '"é"', '{"b": 7}'], pa.json_())`,
		`data = pa.table({'meta': values, 'many': pa.ListArray.from_arrays([0, 2, 2, 3, 4], values)})`,
		`source = lance.write_dataset(data, t.uri)`)
	scan := func(asText bool) array.RecordReader {
		rows, err := source.open().Scan(t.Context(), lance.ScanOptions{JSONAsText: asText})
		require.NoError(t, err)
		t.Cleanup(rows.Release)
		return rows
	}
	require.Equal(t, arrow.LARGE_BINARY, scan(false).Schema().Field(0).Type.ID())
	text := scan(true)
	require.True(t, text.Next())
	require.Equal(t, ask[string](source, "source.to_table()['meta'][0].as_py()"), text.RecordBatch().Column(0).(array.ExtensionArray).Storage().ValueStr(0))

	f := newFixture(t)
	table, err := lance.Create(t.Context(), f.uri, scan(true), lance.WithRowsPerFragment(3))
	require.NoError(t, err)
	for _, asText := range []bool{false, true} {
		_, err = table.Append(t.Context(), scan(asText))
		require.NoError(t, err)
	}
	f.stock("assert t.open().to_table() == pa.concat_tables([source.to_table()] * 3)")
	require.Equal(t, 3, ask[int](f, `t.open().count_rows("json_get_int(meta, 'b') = 7")`))
}
