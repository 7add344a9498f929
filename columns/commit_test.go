package columns_test

import (
	"encoding/json"
	"os"
	"testing"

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

	merged.Format++
	_, err = columns.Commit(t.Context(), new(lanceio.Table), []columns.Merged{merged})
	require.ErrorContains(t, err, "has format 2")
}
