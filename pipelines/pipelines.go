// Package pipelines runs each of lancebeam's jobs as a Beam pipeline of its own,
// and returns the result.
//
// A program that uses a cluster is also its own worker, so its main function
// must begin with flag.Parse and beam.Init, as any Beam program's does. Beam's
// own flags, such as --endpoint, configure the runner.
package pipelines

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/runner"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Options says where and how a job runs.
type Options struct {
	// Runner is direct, the default, prism, flink, spark, dataflow or universal.
	// It and Beam's flags decide the Cluster and Detached options.
	Runner string
	job.Options
}

// prepared is a job of package transforms.
type prepared[Result any] interface {
	ID() string
	Apply(beam.Scope) beam.PCollection
	Finish(ctx context.Context, runErr error) (Result, error)
}

// execute prepares a job for the chosen runner and runs it. For a detached job
// it returns the zero Result once the job is submitted.
func execute[Result any, Job prepared[Result]](
	ctx context.Context, table *lanceio.Table, options Options, prepare func(job.Options) (Job, error),
) (result Result, err error) {
	r, err := runner.Named(options.Runner)
	if err != nil {
		return result, err
	}
	how := options.Options
	how.Cluster, how.Detached = r.Cluster(), r.Detached()
	if err := r.CheckReach(table.URI(), how.WorkDir); err != nil {
		return result, err
	}
	j, err := prepare(how)
	if err != nil {
		return result, err
	}
	if j.ID() == "" {
		return j.Finish(ctx, nil)
	}
	p, root := beam.NewPipelineWithRoot()
	j.Apply(root)
	if err = r.Run(ctx, p, j.ID()); err == nil && how.Detached {
		return result, nil
	}
	return j.Finish(ctx, err)
}
