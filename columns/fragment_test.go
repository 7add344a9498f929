package columns_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/lanceio"
)

func TestFragmentsMergedApartCommitTogether(t *testing.T) {
	ctx, path := t.Context(), t.TempDir()
	pylance.Python(t, "testdata/fragments.py", path, "make")
	table, err := lanceio.Open(ctx, path)
	require.NoError(t, err)
	merge := func(fragment uint32, text string) (columns.Merged, error) {
		schema := arrow.NewSchema([]arrow.Field{
			{Name: "id", Type: arrow.PrimitiveTypes.Uint8, Nullable: true}, {Name: "tag", Type: arrow.BinaryTypes.String},
		}, nil)
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(text))
		require.NoError(t, err)
		rows, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
		require.NoError(t, err)
		return columns.MergeFragment(ctx, table, fragment, rows, table.MaxFieldID(), columns.Options{On: "id"})
	}
	_, err = merge(0, `[{"id":2,"tag":"a"},{"id":2,"tag":"b"}]`)
	require.ErrorContains(t, err, "whose id is 2")

	var all []columns.Merged
	for fragment, matched := range []int64{2, 1} {
		merged, err := merge(uint32(fragment), `[{"id":3,"tag":"three"},{"id":null,"tag":"x"},{"id":4,"tag":"gone"},{"id":2,"tag":"two"}]`)
		require.NoError(t, err)
		require.Equal(t, matched, merged.RowsMatched)
		all = append(all, merged)
	}
	requireGolden(t, all[0])
	message, err := json.Marshal(all)
	require.NoError(t, err)
	all = nil
	require.NoError(t, json.Unmarshal(message, &all))

	other := slices.Clone(all)
	other[1].Details = bytes.Replace(other[1].Details, []byte(`"update":false`), []byte(`"update":true`), 1)
	_, err = columns.Commit(ctx, table, other)
	require.ErrorContains(t, err, "different columns or options")

	var committed *lanceio.Table
	for range 2 {
		committed, err = columns.Commit(ctx, table, all)
		require.NoError(t, err)
		require.Equal(t, table.Version()+1, committed.Version())
		slices.Reverse(all)
	}
	_, err = columns.Commit(ctx, committed, all)
	require.ErrorContains(t, err, "was merged in version")
	pylance.Python(t, "testdata/fragments.py", path, "check")
}
