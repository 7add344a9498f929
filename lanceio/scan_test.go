package lanceio_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/lanceio"
)

func TestNilMeansAllRowsAndEmptyNone(t *testing.T) {
	table, err := lanceio.Create(t.Context(), t.TempDir(), flights(`{"tailnum":"a"} {"tailnum":"b"} {"tailnum":"c"}`),
		lanceio.WithRowsPerFragment(2), lanceio.Option{})
	require.NoError(t, err)
	for want, rows := range map[string][]lanceio.FragmentRows{
		`["a"]["b"]["c"]`: nil,
		``:                {},
		`["c"]`:           {{Fragment: 0, Ranges: []lanceio.RowRange{}}, {Fragment: 1}},
		`["b"]`:           {{Fragment: 0, Ranges: []lanceio.RowRange{{Start: 1, End: 2}}}},
	} {
		batches, err := table.Scan(t.Context(), lanceio.ScanOptions{Columns: []string{"tailnum"}, Rows: rows, BatchRows: 1})
		require.NoError(t, err)
		var got string
		for batches.Next() {
			got += fmt.Sprint(batches.RecordBatch().Column(0))
		}
		require.NoError(t, batches.Err())
		batches.Release()
		require.Equal(t, want, got)
	}
}
