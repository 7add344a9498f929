package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARenameThatCannotBeSyncedFails(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "from"), nil, 0o600))
	defer func(working func(string) error) { syncFolder = working }(syncFolder)
	syncFolder = func(synced string) error {
		require.Equal(t, dir, synced)
		require.FileExists(t, filepath.Join(dir, "to"))
		return syscall.EIO
	}
	require.ErrorIs(t, Rename(filepath.Join(dir, "from"), filepath.Join(dir, "to")), syscall.EIO)
}
