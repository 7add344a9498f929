// Package engine gives every job the same three phases.
//
//	plan    reads metadata, writes nothing, and returns a [Plan]
//	graph   runs the plan's steps, usually on Beam, once [Plan.Start] has made a [Job]
//	finish  [Job.Finish] proves the result, and removes the temporary files
//
// Leases, resuming, progress, the recovery of a commit and planning again after a
// conflict are here, and in no job.
package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
)

// Steps is the value that a job's steps are methods of. It embeds a [Config], and
// must survive JSON.
type Steps interface {
	RunConfig() Config
}

// Plan is all that a job will do.
type Plan[S Steps, Result any] struct {
	Options job.Options
	// Steps has only About and Uncommitted set in its Config. Start fills in the rest.
	Steps  S
	Stages []progress.Stage
	// Paths are what the workers must be able to reach, beside the work folder.
	Paths []string

	// Table is the version that is read. A job that has one gets a work folder, whose
	// name comes from Identity, and where its steps can load the Records.
	Table    *lance.Table
	Identity string
	Records  map[string]any

	// Idle says that there is nothing to do, so that no step may run.
	Idle bool
	// Empty is the result of an idle job.
	Empty Result
	// Recovered gives the result of a job that committed, but whose own was lost.
	Recovered func(version uint64) Result
	// Collect gives the result of a job without a work folder.
	Collect func(ctx context.Context, stepsErr error) (Result, error)
}

// Planned is a job's own plan, which embeds a [Plan].
type Planned[S Steps, Result any] interface {
	Start(context.Context) (*Job[S, Result], error)
	Reaches() []string
}

// Reaches returns all the paths and URIs that the workers use. Some may be empty.
func (p Plan[S, Result]) Reaches() []string {
	paths := append(slices.Clone(p.Paths), p.Options.WorkDir)
	if p.Options.Detached {
		paths = append(paths, p.Options.Output)
	}
	if p.Table != nil {
		paths = slices.Insert(paths, 0, p.Table.URI())
	}
	return paths
}

// Job is a plan that has been started.
type Job[S Steps, Result any] struct {
	// Steps has a whole Config, unless the job is idle.
	Steps S

	plan Plan[S, Result]
	run  *run
}

// Start fixes the run's id, takes its work folder and saves its records.
func (p Plan[S, Result]) Start(ctx context.Context) (*Job[S, Result], error) {
	j := &Job[S, Result]{Steps: p.Steps, plan: p}
	if j.plan.Records = nil; p.Idle {
		return j, nil
	}
	r := &run{Config: p.Steps.RunConfig(), options: p.Options, table: p.Table, stages: map[string]*job.Progress{}}
	r.ID, r.Submitter, r.Limits = uuid.NewString(), thisProcess, LimitsOf(p.Options)
	r.Cluster, r.Detached, r.Output = p.Options.Cluster, p.Options.Detached, p.Options.Output
	if err := r.Limits.Check(); err != nil {
		return nil, errclass.Mark(err, errclass.ErrUsage)
	}
	if p.Table != nil {
		if err := r.acquire(ctx, p.Identity); err != nil {
			return nil, err
		}
	}
	r.stopped, r.cancel = context.WithCancel(context.Background())
	if !r.Detached { // nobody would remove it again
		runs.Store(r.ID, r)
	}
	r.announce(p.Stages)
	if err := r.save(ctx, p.Records); err != nil {
		return nil, r.abandon(ctx, err)
	}
	j.run = r
	*any(&j.Steps).(interface{ config() *Config }).config() = r.Config
	return j, nil
}

// ID returns the id of the job's transaction. It is empty if the job is idle.
func (j *Job[S, Result]) ID() string { return j.Steps.RunConfig().ID }

// Finish ends the job, given how its steps ended.
func (j *Job[S, Result]) Finish(ctx context.Context, stepsErr error) (result Result, err error) {
	switch {
	case j.plan.Idle:
		return j.plan.Empty, nil
	case j.plan.Table == nil:
		j.run.stop()
		return j.plan.Collect(ctx, stepsErr)
	}
	version, err := j.run.finish(ctx, stepsErr, &result)
	if version != 0 {
		result = j.plan.Recovered(version)
	}
	return result, err
}

// LimitsOf returns what one worker process may use.
func LimitsOf(options job.Options) pool.Limits {
	return pool.Limits{Memory: options.Memory, Threads: options.Threads}
}

// Folders are a table's own, and the one that holds its jobs' temporary files.
type Folders struct{ Table, Work store.Path }

// FoldersOf resolves the work folder that the user chose, or the default one.
func FoldersOf(table *lance.Table, workDir string) (f Folders, err error) {
	if f.Table, err = store.Parse(table.URI(), table.StorageOptions()); err == nil {
		f.Work, err = workdir.Root(f.Table, workDir)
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
