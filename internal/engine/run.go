// Package engine takes one run of any job from its launch to its clean-up.
package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
)

// cleanUpTimeout keeps a store that has stopped answering from hanging the exit.
const cleanUpTimeout = 5 * time.Minute

// Run is the submitter's handle on a run.
type Run struct {
	Config
	options job.Options
	table   *lance.Table

	// stopped ends the run's work in this process, and working counts that work.
	stopped context.Context
	stop    context.CancelCauseFunc
	working sync.WaitGroup

	mu      sync.Mutex
	stages  map[string]*job.Progress
	heads   map[string]*store.IncrementalConcat
	commits attempts
}

// runs holds the runs that this process started, by id. Workers use it to report
// progress and to be stopped, and work just as well without it.
var runs sync.Map

// Start launches a run that keeps temporary files. Runs with the same
// fingerprint can reuse each other's work.
func Start(ctx context.Context, table *lance.Table, fingerprint string, options job.Options) (*Run, error) {
	r, err := newRun(options)
	if err != nil {
		return nil, err
	}
	folders, err := FoldersOf(table, options.WorkDir)
	if err != nil {
		return nil, err
	}
	if r.Work, err = scratch.Acquire(ctx, folders.Work, folders.Table, fingerprint, !options.Cluster); err != nil {
		return nil, err
	}
	r.Limits.Waits = folders.Remote()
	r.table, r.ID, r.About = table, r.Work.Run, "table "+table.URI()
	runs.Store(r.ID, r)
	if options.Cluster && !options.Detached {
		if err := r.Work.Open(ctx); err != nil {
			return nil, r.Abandon(ctx, err)
		}
		r.working.Go(r.watch)
	}
	return r, nil
}

// StartWithoutFiles launches a run that writes nothing but what its steps do.
// It ends with [Run.Stop].
func StartWithoutFiles(options job.Options) (*Run, error) {
	r, err := newRun(options)
	if err == nil {
		runs.Store(r.ID, r)
	}
	return r, err
}

func newRun(options job.Options) (*Run, error) {
	r := &Run{options: options, stages: map[string]*job.Progress{}, Config: Config{
		ID:      uuid.NewString(),
		Limits:  pool.Limits{Memory: options.Memory, Threads: options.Threads},
		Cluster: options.Cluster, Detached: options.Detached, Output: options.Output,
	}}
	if err := r.Limits.Check(); err != nil {
		return nil, errclass.Mark(err, errclass.ErrUsage)
	}
	r.stopped, r.stop = context.WithCancelCause(context.Background())
	return r, nil
}

// Folders are a table's own, and the one that holds its jobs' temporary files.
type Folders struct{ Table, Work store.Path }

// FoldersOf resolves the work folder that the user chose, or the default one.
func FoldersOf(table *lance.Table, workDir string) (f Folders, err error) {
	if f.Table, err = store.Parse(table.URI(), table.StorageOptions()); err == nil {
		f.Work, err = scratch.Root(f.Table, workDir)
	}
	return f, err
}

// Remote reports whether either is in a bucket.
func (f Folders) Remote() bool { return !f.Table.IsLocal() || !f.Work.IsLocal() }

// Notef tells the user of a choice that the job made.
func Notef(options job.Options, format string, args ...any) {
	if options.Note != nil {
		options.Note(fmt.Sprintf(format, args...))
	}
}

// Expect announces the run's stages, in order.
func (r *Run) Expect(stages ...progress.Stage) {
	for _, stage := range stages {
		r.mu.Lock()
		r.stages[stage.Name] = &job.Progress{Stage: stage.Name, Total: stage.Total}
		r.mu.Unlock()
		r.advance(stage.Name, func(done int64) int64 { return done })
	}
}

func (r *Run) advance(stage string, to func(done int64) int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.stages[stage]; p != nil && r.options.Progress != nil {
		p.Done = min(to(p.Done), p.Total)
		r.options.Progress(*p)
	}
}

// Observe reports a stage's count as a runner's counters have it.
func Observe(id, stage string, rows int64) {
	if r, ok := runs.Load(id); ok {
		r.(*Run).advance(stage, func(done int64) int64 { return max(done, rows) })
	}
}

// Stop ends the run's work in this process, and waits for it.
func (r *Run) Stop() {
	r.mu.Lock()
	r.stop(context.Canceled)
	// The entry stays, so that stragglers find the run stopped; the rest can go.
	heads := r.heads
	r.options, r.table, r.heads = job.Options{}, nil, nil
	r.mu.Unlock()
	r.working.Wait()
	for _, head := range heads {
		head.Close() // it writes among the files that are about to be released or removed
	}
}

// Finish ends the run, given how its steps ended, and loads the result that the
// last of them published. Only that record or the run's commit proves success:
// runners return nil for a cancelled job, and may fail after the commit.
//
// If the commit exists but the record does not, Finish returns the version.
func (r *Run) Finish(ctx context.Context, stepsErr error, result any) (unreported uint64, err error) {
	table, options := r.table, r.options
	if r.Cluster && ctx.Err() == nil {
		if workers := r.readNotes(ctx); workers > 0 {
			Notef(options, "worker processes that took part: %d", workers)
		}
	}
	r.Stop()
	if ctx.Err() != nil {
		stepsErr = ctx.Err()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()

	if err := r.Work.Load(ctx, resultRecord, result); err != nil {
		if unreported, err = r.settle(ctx, table, explain(stepsErr, err)); err != nil {
			return 0, r.fail(ctx, err)
		}
	}
	if err := r.Work.Remove(ctx); err != nil {
		Notef(options, "temporary files remain in %s (%v); `buildindex clean` removes them", r.Work.Path, err)
	}
	return unreported, nil
}

func explain(stepsErr, loadErr error) error {
	switch {
	case stepsErr != nil:
		return stepsErr
	case errors.Is(loadErr, fs.ErrNotExist):
		return errclass.Mark(errors.New("the job ended without a result: it was cancelled or drained"), errclass.ErrTransient)
	}
	return errclass.Mark(fmt.Errorf("cannot read the job's result: %w", loadErr), errclass.ErrTransient)
}

// Abandon ends a run that failed before its steps began, and returns err.
func (r *Run) Abandon(ctx context.Context, err error) error {
	r.Stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return r.fail(ctx, err)
}

// fail cleans up as far as it can: the failure matters more than what is left.
func (r *Run) fail(ctx context.Context, err error) error {
	if !errclass.Retryable(err) {
		_ = r.Work.Remove(ctx)
		return err
	}
	if left, _ := r.Work.Release(ctx); left {
		return errclass.Mark(err, errclass.ErrResumable)
	}
	return err
}
