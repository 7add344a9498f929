package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
)

// cleanUpTimeout keeps a store that has stopped answering from hanging the exit.
const cleanUpTimeout = 5 * time.Minute

// run is the submitter's handle on one run of a job.
type run struct {
	Config
	options job.Options
	table   *lance.Table

	// stopped ends the run's work in this process, and working counts that work.
	stopped context.Context
	cancel  context.CancelFunc
	working sync.WaitGroup

	mu      sync.Mutex
	stages  map[string]*job.Progress
	concats map[string]*store.IncrementalConcat
	commits attempts
}

// runs holds the runs that this process is waiting for, by id. Steps that run here
// use it to report progress and to be stopped.
var runs sync.Map

var thisProcess = uuid.NewString()

func running(id string) *run {
	found, _ := runs.Load(id)
	r, _ := found.(*run)
	return r
}

// acquire takes a work folder. Runs with the same identity reuse each other's work.
func (r *run) acquire(ctx context.Context, identity string) error {
	folders, err := FoldersOf(r.table, r.options.WorkDir)
	if err != nil {
		return err
	}
	r.Work, err = workdir.Acquire(ctx, folders.Work, folders.Table, identity, !r.Cluster)
	r.ID, r.Version, r.Limits.Waits = r.Work.Run, r.table.Version(), folders.Remote()
	return err
}

// save stores the records for the steps, and lets workers in other processes begin.
func (r *run) save(ctx context.Context, records map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(records)) {
		if err := r.Work.Save(ctx, name, records[name]); err != nil {
			return err
		}
	}
	if r.Work.Run == "" || !r.Cluster || r.Detached {
		return nil
	}
	r.working.Go(r.watch)
	return r.Work.Open(ctx)
}

// announce tells the user of the run's stages, in order.
func (r *run) announce(stages []progress.Stage) {
	for _, stage := range stages {
		r.mu.Lock()
		r.stages[stage.Name] = &job.Progress{Stage: stage.Name, Total: stage.Total}
		r.mu.Unlock()
		r.advance(stage.Name, func(done int64) int64 { return done })
	}
}

func (r *run) advance(stage string, to func(done int64) int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.stages[stage]; p != nil && r.options.Progress != nil && r.stopped.Err() == nil {
		p.Done = min(to(p.Done), p.Total)
		r.options.Progress(*p)
	}
}

// Observe reports a stage's count as a runner's counters have it.
func Observe(id, stage string, rows int64) {
	if r := running(id); r != nil {
		r.advance(stage, func(done int64) int64 { return max(done, rows) })
	}
}

// stop ends the run's work in this process, and waits for it.
func (r *run) stop() {
	r.mu.Lock()
	r.cancel()
	concats := r.concats
	r.concats = nil
	r.mu.Unlock()
	r.working.Wait()
	runs.Delete(r.ID)
	for _, concat := range concats {
		concat.Close() // it writes among the files that are about to be released or removed
	}
}

// finish ends the run, given how its steps ended, and loads the result that the
// last of them published. Only that record or the run's commit proves success:
// runners return nil for a cancelled job, and may fail after the commit.
//
// If the commit exists but the record does not, finish returns the version.
func (r *run) finish(ctx context.Context, stepsErr error, result any) (unreported uint64, err error) {
	if r.Cluster && ctx.Err() == nil {
		if workers := r.readNotes(ctx); workers > 0 {
			Notef(r.options, "worker processes that took part: %d", workers)
		}
	}
	r.stop()
	if ctx.Err() != nil {
		stepsErr = ctx.Err()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()

	if err := r.Work.Load(ctx, resultRecord, result); err != nil {
		if unreported, err = r.recoverCommit(ctx, causeOf(stepsErr, err)); err != nil {
			return 0, r.fail(ctx, r.blameCleanUp(ctx, err))
		}
	}
	if err := r.Work.Remove(ctx); err != nil {
		Notef(r.options, "temporary files remain in %s (%v); `buildindex clean` removes them", r.Work.Path, err)
	}
	return unreported, nil
}

func causeOf(stepsErr, loadErr error) error {
	switch {
	case stepsErr != nil:
		return stepsErr
	case errors.Is(loadErr, fs.ErrNotExist):
		return errclass.Mark(errors.New("the job ended without a result: it was cancelled or drained"), errclass.ErrTransient)
	}
	return errclass.Mark(fmt.Errorf("cannot read the job's result: %w", loadErr), errclass.ErrTransient)
}

// abandon ends a run that failed before its steps began, and returns err.
func (r *run) abandon(ctx context.Context, err error) error {
	r.stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return r.fail(ctx, err)
}

// fail cleans up as far as it can: the failure matters more than what is left.
func (r *run) fail(ctx context.Context, err error) error {
	if r.table != nil && r.Version == 0 { // LanceDB would list an empty folder as a table
		defer r.Work.Table.RemoveIfEmpty(ctx)
		defer r.Work.Table.Join(manifest.DataDir).RemoveIfEmpty(ctx)
	}
	if !errclass.Retryable(err) {
		_ = r.Work.Remove(ctx)
		return err
	}
	if left, _ := r.Work.Release(ctx); left {
		return errclass.Mark(err, errclass.ErrResumable)
	}
	return err
}
