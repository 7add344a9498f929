package runner

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// RequireWaiting refuses a detached runner, for something that runs several jobs in turn.
func RequireWaiting(name, what string) error {
	r, err := Named(name)
	if err == nil && r.Detached() {
		return errclass.Usagef("%s runs several jobs in turn and must wait for each, so it cannot be used with --async or as a template", what)
	}
	return err
}

// MaintenanceJobs returns the pipelines that maintain a table. Each calls starting first.
func MaintenanceJobs(o Options, starting func()) (maintainjob.Jobs, error) {
	return maintainjob.Jobs{
		Compact: pipelineOf[compactjob.Job, compact.Summary, *compactjob.Plan](o, starting, graph.Compact),
		Index:   pipelineOf[indexjob.Build, index.Summary, *indexjob.Plan](o, starting, graph.Index),
		Verify:  pipelineOf[indexjob.Verify, index.Report, *indexjob.VerifyPlan](o, starting, graph.Verify),
		WorkDir: o.WorkDir,
		Limits:  engine.LimitsOf(o.Options),
	}, RequireWaiting(o.Runner, "maintain")
}

func pipelineOf[S engine.Steps, Result any, P engine.Planned[S, Result]](
	o Options, starting func(), graph func(beam.Scope, S) beam.PCollection,
) maintainjob.Execute[P, Result] {
	return func(ctx context.Context, table *lance.Table, plan func(*lance.Table, job.Options) (P, error)) (Result, error) {
		starting()
		return ExecuteOn(ctx, o, table, graph, plan)
	}
}
