// Package numbers makes the plainest table for tests.
package numbers

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Table returns a new table whose one column, n, counts its rows from 0.
func Table(t testing.TB, rows, rowsPerFragment int64) *lance.Table {
	values := array.NewInt64Builder(memory.DefaultAllocator)
	for n := range rows {
		values.Append(n)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	batches, err := array.NewRecordReader(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{values.NewArray()}, rows)})
	require.NoError(t, err)
	table, err := lance.Create(t.Context(), t.TempDir(), batches, lance.WithRowsPerFragment(rowsPerFragment))
	require.NoError(t, err)
	return table
}

// Of returns a batch's first column.
func Of(batch arrow.RecordBatch) []int64 { return batch.Column(0).(*array.Int64).Values() }

// Range returns the numbers from start up to end, step apart.
func Range(start, end, step int64) (all []int64) {
	for n := start; n < end; n += step {
		all = append(all, n)
	}
	return all
}
