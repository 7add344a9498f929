package storetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
)

func TestFaults(t *testing.T) {
	ctx := t.Context()
	dir, err := store.Parse(t.TempDir(), nil)
	require.NoError(t, err)
	p := dir.Join("a", "file")

	stop := AtNth(dir.Join("a"), 2, ReplyLost)
	require.NoError(t, dir.Join("ab").Put(ctx, nil))
	require.NoError(t, p.Put(ctx, []byte("old")))
	require.ErrorIs(t, p.Put(ctx, []byte("1234")), ErrInjected)
	require.Equal(t, 2, stop())

	stop = AtNth(p, 1, Refused)
	require.ErrorIs(t, p.Remove(ctx), ErrInjected)
	stop()

	defer AtNth(dir, 2, CutShort)()
	f, err := p.Open(ctx)
	require.NoError(t, err)
	defer f.Close()
	buf := []byte("....")
	require.ErrorIs(t, f.ReadAt(ctx, buf, 0), ErrInjected)
	require.Equal(t, "12..", string(buf))
}
