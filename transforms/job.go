// Package transforms holds Beam transforms that read and maintain Lance tables.
//
// A job that changes a table is prepared first, which fixes the version that it
// reads and its transaction id, so that no step which a runner may repeat has to
// choose them. It is then applied to a pipeline. After the pipeline has run,
// Finish removes its temporary files and says whether it succeeded: a runner's
// own report does not prove that. Package pipelines does all three.
package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
)

// prepared is what all jobs have in common.
type prepared[S engine.Steps, Result any] struct {
	job   *engine.Job[S, Result]
	graph func(beam.Scope, S) beam.PCollection
}

// start starts a plan, unless planning failed with err.
func (p *prepared[S, Result]) start(ctx context.Context, plan engine.Planned[S, Result], err error, graph func(beam.Scope, S) beam.PCollection) error {
	if p.graph = graph; err == nil {
		p.job, err = plan.Start(ctx)
	}
	return err
}

func orNil[T any](job *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return job, nil
}

// ID returns the job's id, which is that of its transaction. It is empty if there
// is nothing to do, unless the job is detached: that one runs to write its result.
func (p *prepared[S, Result]) ID() string { return p.job.ID() }

// Apply adds the job to a pipeline. It returns a PCollection<string> that gets the
// job's result as JSON when it is done, or is empty if the job's ID is.
func (p *prepared[S, Result]) Apply(s beam.Scope) beam.PCollection {
	if p.ID() == "" {
		return beam.CreateList(s, []string{})
	}
	return p.graph(s, p.job.Steps)
}

// Finish ends the job, given the error that running its pipeline returned. Do not
// call it for a detached job.
func (p *prepared[S, Result]) Finish(ctx context.Context, runErr error) (Result, error) {
	return p.job.Finish(ctx, errclass.Unseal(runErr))
}
