package pipelines_test

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/lanceio"
)

// seed chooses the operations that fail.
var seed, _ = strconv.ParseUint(cmp.Or(os.Getenv("LANCEBEAM_SEED"), "1"), 10, 64)

// stride is the distance between the operations that are made to fail.
var stride, _ = strconv.Atoi(cmp.Or(os.Getenv("LANCEBEAM_STRIDE"), "11"))

// firstOperation returns the first one to fail, which even the shortest job reaches.
func firstOperation(random *rand.Rand) int { return 1 + random.IntN(min(stride, 11)) }

type fault struct {
	name  string
	hook  storetest.Hook
	cause error
	// lasts says that the operations after the first meet the fault too.
	lasts bool
}

var faults = []fault{
	{"error", storetest.Refused, syscall.EIO, false},
	{"cut short", storetest.CutShort, syscall.EIO, false},
	{"reply lost", storetest.ReplyLost, errclass.ErrGaveUp, false},
	{"full disk", refuseWrites, syscall.ENOSPC, true},
	{"outage", storetest.Refused, errclass.ErrGaveUp, true},
}

func refuseWrites(op *storetest.Op, proceed func() error) error {
	writes := []storetest.OpKind{storetest.OpCreate, storetest.OpWrite, storetest.OpCommit, storetest.OpPut, storetest.OpPutIfAbsent, storetest.OpConcat}
	if slices.Contains(writes, op.Kind) {
		return storetest.CutShort(op, proceed)
	}
	return proceed()
}

// inject starts the fault at the nth operation. stop returns the operation that met it first.
func (f fault) inject(s site, n int) (stop func() string) {
	var count atomic.Int64
	var first atomic.Value
	end := storetest.Intercept(s.root(), func(op *storetest.Op, proceed func() error) error {
		if i := int(count.Add(1)); i < n || i > n && !f.lasts {
			return proceed()
		}
		err := f.hook(op, proceed)
		if !errors.Is(err, storetest.ErrInjected) {
			return err
		}
		first.CompareAndSwap(nil, fmt.Sprint(op.Kind, " ", op.Path))
		return fmt.Errorf("%w: %w", err, f.cause)
	})
	return func() string {
		end()
		met, _ := first.Load().(string)
		return met
	}
}

func TestAFaultAtAnyOperation(t *testing.T) {
	original := newSite(t)
	for number, j := range jobs {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			s := original.clone(t)
			stop := storetest.AtNth(s.root(), 0, nil)
			require.NoError(t, s.run(t, j))
			operations, injected, results := stop(), 0, docket{}
			random := rand.New(rand.NewPCG(seed, uint64(number)))
			for _, f := range faults {
				for n := firstOperation(random); n <= operations; n += stride {
					s := original.clone(t)
					if survive(t, j, s, f, n) {
						injected++
					}
					results.add(t, s)
				}
			}
			results.judge(t, j)
			require.Positive(t, injected)
			t.Logf("count: faults injected %d", injected)
		})
	}
}

// The outage keeps the first run from releasing its folder, so the second takes another.
func TestAnAppendThatLandedBeforeAnOutageIsNotRepeated(t *testing.T) {
	s, j := newSite(t), testJob{"load", 1, 1, load}
	var landed atomic.Bool
	end := storetest.Intercept(s.root(), func(op *storetest.Op, proceed func() error) error {
		if landed.Load() {
			return fmt.Errorf("%w: %w", storetest.Refused(op, proceed), errclass.ErrGaveUp)
		}
		err := proceed()
		if op.Kind == storetest.OpPutIfAbsent && strings.HasSuffix(fmt.Sprint(op.Path), ".manifest") {
			landed.Store(true)
		}
		return err
	})
	require.ErrorIs(t, s.run(t, j), lanceio.ErrCommitUnknown)
	end()
	require.NoError(t, s.run(t, j))
	require.EqualValues(t, firstVersion+1, s.version(t))
}

// survive runs a job into a fault and then again, and reports whether it met the fault.
func survive(t *testing.T, j testJob, s site, f fault, n int) bool {
	before, outputs := s.sums(t), s.outputs(t)
	stop := f.inject(s, n)
	err := s.run(t, j)
	met := stop()
	where := fmt.Sprintf("seed %d, %s at operation %d (%s): %v", seed, f.name, n, met, err)

	added, unknown := s.version(t)-firstVersion, errors.Is(err, lanceio.ErrCommitUnknown)
	switch {
	case err == nil:
		require.Equal(t, j.commits, added, where)
	case unknown:
		require.LessOrEqual(t, added, j.commits, where)
	default:
		require.Zero(t, added, where)
		require.ErrorContains(t, err, storetest.ErrInjected.Error(), where)
		require.NotErrorAs(t, err, new(wrongReport), where)
	}
	if added > 0 && j.name == "mergecolumns" {
		require.ErrorContains(t, s.run(t, j), "already", where)
	} else if err != nil || j.name != "load" { // which would append again
		require.NoError(t, s.run(t, j), where)
	}

	cleanLater(t, s)
	require.Subset(t, s.sums(t), before, where)
	// Only files that a commit may have named are left to Lance's own clean-up.
	if !unknown && f.name != "outage" {
		require.Equal(t, outputs+j.outputs*int(s.version(t)-firstVersion), s.outputs(t), where)
	}
	return met != ""
}

// cleanLater lets every lease run out, and removes what the jobs left.
func cleanLater(t *testing.T, s site) {
	table, past := s.root().Join("table"), time.Now().Add(-time.Hour)
	root := table.Join(workdir.DefaultName)
	_ = filepath.WalkDir(root.Key, func(name string, _ fs.DirEntry, _ error) error { return os.Chtimes(name, past, past) })
	dead, err := workdir.Jobs(t.Context(), root, table)
	require.NoError(t, err)
	for _, job := range dead {
		removed, err := job.Remove(t.Context())
		require.NoError(t, err)
		require.True(t, removed)
	}
	left, err := root.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, left)
}
