package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMoreFilesCanBeReadAtOnceThanTheProcessMayOpen(t *testing.T) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: limit.Max}))
	usual, held := maxHeldFiles, heldFiles.Load()
	maxHeldFiles = halfOfFileLimit
	t.Cleanup(func() {
		maxHeldFiles = usual
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	})
	name, other := filepath.Join(t.TempDir(), "run"), filepath.Join(t.TempDir(), "other")
	require.NoError(t, os.WriteFile(name, []byte("abc"), 0o666))
	require.NoError(t, os.WriteFile(other, []byte("xyz"), 0o666))

	files, buf := make([]File, 1000), make([]byte, 2)
	for i := range files {
		var err error
		files[i], err = disk{}.Open(t.Context(), name)
		require.NoError(t, err)
	}
	for _, f := range files {
		size, err := f.Size(t.Context())
		require.NoError(t, err)
		require.NoError(t, f.ReadAt(t.Context(), buf, size-2))
		require.Equal(t, "bc", string(buf))
	}
	_, err := disk{}.Open(t.Context(), name+"-missing")
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, os.Rename(other, name))
	require.ErrorContains(t, files[len(files)-1].ReadAt(t.Context(), buf, 0), "was replaced")
	for _, f := range files {
		require.NoError(t, f.Close())
		_ = f.Close()
	}
	require.Equal(t, held, heldFiles.Load())
}
