package engine

import (
	"context"
	"sync"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/base/progress"
)

// enforceOnce holds a worker process to the first budget that a user gave it.
var enforceOnce sync.Once

// doRemotely is Do where no submitter is listening.
func (c Config) doRemotely(ctx context.Context, count func(string, int64), work func(context.Context) error) error {
	if c.Limits.Memory > 0 && c.Submitter != thisProcess {
		enforceOnce.Do(c.Limits.Enforce)
	}
	if c.Work.Run == "" || c.Detached {
		return work(progress.Listen(ctx, count))
	}
	if err := c.Work.CheckOpen(ctx); err != nil {
		return err
	}
	var mu sync.Mutex
	done := map[string]int64{}
	err := work(progress.Listen(ctx, func(stage string, rows int64) {
		mu.Lock()
		defer mu.Unlock()
		done[stage] += rows
		count(stage, rows)
	}))
	for stage, rows := range done {
		if err == nil {
			_ = c.Work.NoteProgress(ctx, stage, rows) // progress may be lost
		}
	}
	return err
}

// watch follows the workers' notes until the run stops. It looks less often as
// the job gets older, and the notes more.
func (r *run) watch() {
	for started := time.Now(); ; {
		select {
		case <-r.stopped.Done():
			return
		case <-time.After(min(time.Second+time.Since(started)/20, 30*time.Second)):
			_ = panics.Catch(func() error { r.readNotes(r.stopped); return nil }) // progress may be lost
		}
	}
}

// readNotes shows the workers' progress, and returns how many there are.
func (r *run) readNotes(ctx context.Context) (workers int) {
	rows, workers, _ := r.Work.Progress(ctx)
	for stage, n := range rows {
		Observe(r.ID, stage, n)
	}
	return workers
}
