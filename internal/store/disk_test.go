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

func TestAFileSystemWithoutHardLinksIsNamedAsTheCause(t *testing.T) {
	defer func() { link = os.Link }()
	for _, errno := range []syscall.Errno{syscall.ENOTSUP, syscall.ENOSYS, syscall.EPERM} {
		link = func(from, to string) error { return &os.LinkError{Op: "link", Old: from, New: to, Err: errno} }
		dir := Path{Key: t.TempDir()}
		err := dir.Join("file").PutIfAbsent(t.Context(), nil)
		require.ErrorContains(t, err, "has no hard links")
		require.NotErrorIs(t, err, os.ErrPermission)
		left, err := dir.List(t.Context())
		require.NoError(t, err)
		require.Empty(t, left)
	}
}
