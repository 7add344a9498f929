package pipelines_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
)

func inSequence(attempt func() error) error { return errors.Join(attempt(), attempt()) }

func atOnce(attempt func() error) error {
	other := make(chan error)
	go func() { other <- attempt() }()
	return errors.Join(attempt(), <-other)
}

// retrier stands in for a runner that repeats work. It may call attempt any
// number of times, also at once. The output of the last to succeed is emitted.
type retrier func(step string, attempt func() error) error

func (retry retrier) wrap(step string, work dofn.Work) dofn.Work {
	return func(ctx context.Context, in []byte, claim lance.Claim) ([]dofn.Element, error) {
		var last atomic.Value
		err := retry(step, func() error {
			output, err := work(ctx, in, claim)
			if err == nil {
				last.Store(output)
			}
			return err
		})
		output, _ := last.Load().([]dofn.Element)
		return output, err
	}
}

// runRetried requires one commit, and nothing else left behind.
func runRetried(t *testing.T, j testJob, s site, retry retrier) {
	dofn.TestHook.Store(new(retry.wrap))
	defer dofn.TestHook.Store(nil)
	outputs := s.outputs(t)
	require.NoError(t, s.run(t, j))
	require.Equal(t, firstVersion+j.commits, s.version(t))
	require.Equal(t, outputs+j.outputs, s.outputs(t))
	require.NoDirExists(t, s.path("table", "_lancebeam"))
}

func TestRepeatedSteps(t *testing.T) {
	original := newSite(t)
	for _, j := range jobs {
		t.Run(j.name, func(t *testing.T) {
			results := docket{}
			var repeated atomic.Int64
			for range 1 + 20/stride {
				for _, twice := range []func(func() error) error{inSequence, atOnce} {
					s := original.clone(t)
					runRetried(t, j, s, func(_ string, attempt func() error) error {
						repeated.Add(1)
						return twice(attempt)
					})
					results.add(t, s)
				}
			}
			if j.name == "btree" || j.name == "mergecolumns" || j.name == "compact" {
				failOneCommit(t, j, original, results)
			}
			results.judge(t, j)
			require.Positive(t, repeated.Load())
			t.Logf("count: repeated steps %d", repeated.Load())
		})
	}
}

// failOneCommit makes two attempts at the commit, and fails each operation of
// either in turn. The one that fails must not remove what the other commits.
func failOneCommit(t *testing.T, j testJob, original site, results docket) {
	for failing := range 2 {
		for n, met := 1, true; met; n++ {
			s := original.clone(t)
			runRetried(t, j, s, func(step string, attempt func() error) (err error) {
				if !strings.HasPrefix(step, "commit") {
					return attempt()
				}
				for i := range 2 {
					if i != failing {
						err = attempt()
						continue
					}
					stop := storetest.AtNth(s.root(), n, storetest.Refused)
					_ = attempt()
					met = stop() >= n
				}
				return err
			})
			results.add(t, s)
		}
	}
}
