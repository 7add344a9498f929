package cleanup_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/lanceio"
)

func newTable(t *testing.T) string {
	uri := t.TempDir()
	pylance.Python(t, "testdata/stock.py", "create", uri)
	return uri
}

func clone(t *testing.T, uri string) string {
	to := t.TempDir()
	require.NoError(t, os.CopyFS(to, os.DirFS(uri)))
	return to
}

func run(ctx context.Context, uri string) error {
	table, err := lanceio.Open(ctx, uri)
	if err == nil {
		_, err = cleanup.Run(ctx, table, cleanup.Options{OlderThan: new(time.Duration)})
	}
	return err
}

func namesIn(t *testing.T, uri string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(uri), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func TestStoppedAnywhereItLeavesEveryVersionWholeAndTheNextRunFinishes(t *testing.T) {
	original := newTable(t)
	clean := clone(t, original)
	require.NoError(t, run(t.Context(), clean))
	require.Less(t, len(namesIn(t, clean)), len(namesIn(t, original)))

	states := []string{"testdata/stock.py", "judge"}
	for _, fault := range []storetest.Hook{storetest.Refused, storetest.ReplyLost, nil} {
		for n, reached := 1, true; reached; n++ {
			uri := clone(t, original)
			ctx, cancel := context.WithCancel(t.Context())
			hook := fault
			if hook == nil {
				hook = func(_ *storetest.Op, proceed func() error) error { cancel(); return proceed() }
			}
			stop := storetest.AtNth(store.Path{Key: uri}, n, hook)
			err := run(ctx, uri)
			reached = stop() >= n
			require.True(t, err == nil || errors.Is(err, storetest.ErrInjected) || errors.Is(err, context.Canceled), err)
			cancel()
			states = append(states, clone(t, uri))
			require.NoError(t, run(t.Context(), uri))
			require.Equal(t, namesIn(t, clean), namesIn(t, uri), "operation %d", n)
		}
	}
	pylance.Python(t, states...)
}

func TestTwoRunsAtOnce(t *testing.T) {
	original := newTable(t)
	states := []string{"testdata/stock.py", "judge"}
	for n, reached := 1, true; reached; n++ {
		uri := clone(t, original)
		var twinErr error
		stop := storetest.AtNth(store.Path{Key: uri}, n, func(_ *storetest.Op, proceed func() error) error {
			twinErr = run(t.Context(), uri)
			return proceed()
		})
		require.NoError(t, run(t.Context(), uri), "operation %d", n)
		reached, states = stop() >= n, append(states, uri)
		require.NoError(t, twinErr)
	}
	pylance.Python(t, states...)
}

func TestAVersionThatIsRestoredMeanwhileKeepsItsFiles(t *testing.T) {
	uri := newTable(t)
	var once sync.Once
	stop := storetest.Intercept(store.Path{Key: uri}, func(op *storetest.Op, proceed func() error) error {
		if op.Kind == storetest.OpPut {
			once.Do(func() { pylance.Python(t, "testdata/stock.py", "restore", uri) })
		}
		return proceed()
	})
	require.NoError(t, run(t.Context(), uri))
	stop()
	folders, err := os.ReadDir(filepath.Join(uri, "_indices"))
	require.NoError(t, err)
	require.Len(t, folders, 2)
	pylance.Python(t, "testdata/stock.py", "judge", uri)
}

// The golden file was stored by format 1, and must stay readable.
func TestTheNoteOfAnInterruptedRun(t *testing.T) {
	uri := numbers.Table(t, 1, 1).URI()
	require.NoError(t, os.CopyFS(filepath.Join(uri, "_lancebeam", "cleanup"), os.DirFS("testdata")))
	for _, name := range []string{"old.lance", "new.lance"} {
		require.NoError(t, os.WriteFile(filepath.Join(uri, "data", name), nil, 0o600))
	}
	require.NoError(t, run(t.Context(), uri))
	require.NoFileExists(t, filepath.Join(uri, "data", "old.lance"))
	require.FileExists(t, filepath.Join(uri, "data", "new.lance"))
}
