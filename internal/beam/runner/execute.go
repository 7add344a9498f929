package runner

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// Options has the fields of pipelines.Options, which explains them.
type Options struct {
	Runner           string
	RunnerOptions    map[string]string
	SharedFilesystem bool
	job.Options
}

// Plan plans a job for the chosen runner, and refuses one that cannot run there.
func Plan[P interface{ Reaches() []string }](o Options, plan func(job.Options) (P, error)) (p P, err error) {
	defer panics.Recover(&err)
	r, err := Named(o.Runner)
	if err != nil {
		return p, err
	}
	o.Cluster, o.Detached = r.Cluster(), r.Detached()
	if p, err = plan(o.Options); err == nil && !o.SharedFilesystem {
		err = r.checkReach(p.Reaches())
	}
	return p, err
}

// Execute plans a job, runs its graph as a pipeline of its own, and finishes it.
// For a detached job it returns the zero Result once the job is submitted.
func Execute[S engine.Steps, Result any, P engine.Planned[S, Result]](
	ctx context.Context, o Options, graph func(beam.Scope, S) beam.PCollection, plan func(job.Options) (P, error),
) (result Result, err error) {
	defer panics.Recover(&err)
	planned, err := Plan(o, plan)
	if err != nil {
		return result, err
	}
	return run(ctx, o, graph, planned)
}

func run[S engine.Steps, Result any](
	ctx context.Context, o Options, graph func(beam.Scope, S) beam.PCollection, planned engine.Planned[S, Result],
) (result Result, _ error) {
	j, err := planned.Start(ctx)
	if err != nil {
		return result, err
	}
	if j.ID() == "" {
		return j.Finish(ctx, nil)
	}
	p, root := beam.NewPipelineWithRoot()
	graph(root, j.Steps)
	r, _ := Named(o.Runner) // which Plan has checked
	r.Options = o.RunnerOptions
	r.Submitted = func(id string) { engine.Notef(o.Options, "submitted to %s as job %s", r.name, id) }
	if err = r.Run(ctx, p, j.ID()); err == nil && r.Detached() {
		return result, nil
	}
	return j.Finish(ctx, errclass.Unseal(err))
}

// ExecuteOn is [Execute] for a job on a table. If it loses to another writer, plan is
// called again with the newest version: see [engine.Replan].
func ExecuteOn[S engine.Steps, Result any, P engine.Planned[S, Result]](
	ctx context.Context, o Options, table *lance.Table,
	graph func(beam.Scope, S) beam.PCollection, plan func(*lance.Table, job.Options) (P, error),
) (_ Result, err error) {
	defer panics.Recover(&err)
	return engine.Replan(ctx, table, o.Options, func(table *lance.Table) (P, error) {
		return Plan(o, func(how job.Options) (P, error) { return plan(table, how) })
	}, func(planned P) (Result, error) { return run(ctx, o, graph, planned) })
}
