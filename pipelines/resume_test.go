package pipelines_test

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/pipelines"
)

// On local disk a merged piece gives way to its place in the joined file, so a
// rerun must find it there.
func TestARerunReusesMergedPieces(t *testing.T) {
	const pieces = 3 // one for each thread
	original := site(t.TempDir())
	pylance.Python(t, "testdata/pieces.py", "create", string(original))
	var built []string
	for name, c := range map[string]struct {
		harm    func(head string) error
		redoing int
	}{
		"intact":    {func(string) error { return nil }, 0},
		"cut short": {func(head string) error { return os.Truncate(head, size(t, head)-1) }, 1},
		"lost":      {os.Remove, pieces},
	} {
		s := original.clone(t)
		made, err := buildPieces(t, s, pieces, true)
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, pieces, made)
		require.Empty(t, workFiles(t, s, "*.piece"), "the pieces are kept twice")
		heads := workFiles(t, s, "*.head")
		require.Len(t, heads, 1)
		require.NoError(t, c.harm(heads[0]))

		made, err = buildPieces(t, s, pieces, true)
		require.ErrorIs(t, err, context.Canceled)
		require.Equal(t, c.redoing, made, name)
		made, err = buildPieces(t, s, pieces, false)
		require.NoError(t, err, name)
		require.Zero(t, made, name)
		require.NoDirExists(t, s.path("table", "_lancebeam"))
		built = append(built, string(s))
	}
	pylance.Python(t, append([]string{"testdata/pieces.py", "judge"}, built...)...)
}

// buildPieces returns how many pieces a build merged. It can interrupt the build
// just as they are about to be joined.
func buildPieces(t *testing.T, s site, threads int, interrupt bool) (int, error) {
	table, err := lanceio.Open(t.Context(), s.path("table"))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var made atomic.Int64
	defer storetest.Intercept(s.root(), func(op *storetest.Op, proceed func() error) error {
		// A piece may never have a file of its own, but its rows of the lookup do.
		if op.Kind == storetest.OpCreate && path.Ext(op.Path.Key) == ".lookup" {
			made.Add(1)
		}
		if op.Kind == storetest.OpCreate && interrupt && path.Base(path.Dir(op.Path.Key)) == "_indices" {
			cancel()
			return ctx.Err()
		}
		return proceed()
	})()
	how := pipelines.Options{Options: job.Options{Threads: threads, Memory: 1 << 30}}
	_, err = pipelines.BuildIndex(ctx, table, index.Options{Type: "btree", Column: "key", NumSegments: 1}, how)
	return int(made.Load()), err
}

func workFiles(t *testing.T, s site, pattern string) []string {
	names, err := filepath.Glob(s.path("table", "_lancebeam", "*", "files", pattern))
	require.NoError(t, err)
	return names
}

func size(t *testing.T, name string) int64 {
	info, err := os.Stat(name)
	require.NoError(t, err)
	return info.Size()
}
