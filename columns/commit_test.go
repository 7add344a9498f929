package columns_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/lanceio"
)

const goldenMerged = "testdata/merged-format-1.json"

// requireGolden holds what is written today to the stored format.
func requireGolden(t *testing.T, merged columns.Merged) {
	merged.File, merged.Bytes = "new.lance", 500
	written, err := json.Marshal(merged)
	require.NoError(t, err)
	golden, err := os.ReadFile(goldenMerged)
	require.NoError(t, err, "%s", written)
	require.JSONEq(t, string(golden), string(written))
}

func TestFormat1KeepsOpening(t *testing.T) {
	golden, err := os.ReadFile(goldenMerged)
	require.NoError(t, err)
	var merged columns.Merged
	require.NoError(t, json.Unmarshal(golden, &merged))
	schema, err := merged.Schema()
	require.NoError(t, err)
	require.Equal(t, "tag", schema.Field(0).Name)

	noRows, err := array.NewRecordReader(schema, nil)
	require.NoError(t, err)
	table, err := lanceio.Create(t.Context(), t.TempDir(), noRows)
	require.NoError(t, err)
	merged.Format++
	_, err = columns.Commit(t.Context(), table, []columns.Merged{merged})
	require.ErrorContains(t, err, "has format 2")
}
