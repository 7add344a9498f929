package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func TestAddLengths(t *testing.T) {
	path := t.TempDir()
	pylance.Python(t, "testdata/titles.py", path, "make")
	summary, err := addLengths(t.Context(), path, "title")
	require.NoError(t, err)
	require.EqualValues(t, 4, summary.RowsMatched)
	pylance.Python(t, "testdata/titles.py", path, "check")
}
