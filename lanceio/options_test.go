package lanceio_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/lanceio"
)

func TestStockLanceSeesANewTablesOptions(t *testing.T) {
	dir := t.TempDir()
	_, err := lanceio.Create(t.Context(), dir, flights(`{"tailnum":"a"}`), lanceio.WithFileVersion("2.0"), lanceio.WithStableRowIDs())
	require.NoError(t, err)
	const describe = "import lance, sys; t = lance.dataset(sys.argv[1]); print(t.data_storage_version, t.has_stable_row_ids)"
	require.Equal(t, "2.0 True\n", string(pylance.Python(t, "-c", describe, dir)))
}

func TestAScanUsesTheAllocatorAndGivesItAllBack(t *testing.T) {
	dir, allocator := t.TempDir(), memory.NewCheckedAllocator(memory.NewGoAllocator())
	_, err := lanceio.Create(t.Context(), dir, flights(`{"tailnum":"a"}`))
	require.NoError(t, err)
	table, err := lanceio.Open(t.Context(), dir, lanceio.WithAllocator(allocator))
	require.NoError(t, err)
	batches, err := table.Scan(t.Context(), lanceio.ScanOptions{})
	require.NoError(t, err)
	require.True(t, batches.Next())
	require.Positive(t, allocator.CurrentAlloc())
	batches.Release()
	allocator.AssertSize(t, 0)
}
