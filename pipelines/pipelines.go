// Package pipelines runs each of lancebeam's jobs as a Beam pipeline of its own,
// and returns the result.
//
// A program that uses a cluster is also its own worker, so its main function
// must begin with flag.Parse and beam.Init, as any Beam program's does. Beam's
// own flags, such as --endpoint, configure the runner.
//
// A job that Beam's flags detach returns a zero result once it is submitted, and
// writes the real one to [job.Options.Output].
package pipelines

import (
	"context"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Options says where and how a job runs.
type Options struct {
	// Runner is direct, the default, prism, flink, spark, dataflow or universal.
	// It and Beam's flags decide the Cluster and Detached options.
	Runner string
	// RunnerOptions are pipeline options for a Flink or Spark job server that
	// Beam's Go flags do not reach, such as sdk_worker_parallelism.
	RunnerOptions map[string]string
	// SharedFilesystem says that remote workers see local paths as this process does.
	SharedFilesystem bool
	job.Options

	// paths are what the job reads or writes.
	paths []string
}

// using adds paths or URIs that the workers must be able to reach.
func (o Options) using(paths ...string) Options {
	o.paths = slices.Concat(o.paths, paths)
	return o
}

// runner returns the chosen runner, and the job's options to suit it.
func (o Options) runner() (runner.Runner, job.Options, error) {
	r, err := runner.Named(o.Runner)
	if err != nil {
		return r, o.Options, err
	}
	r.Options, o.Cluster, o.Detached = o.RunnerOptions, r.Cluster(), r.Detached()
	if o = o.using(o.WorkDir); o.Detached {
		o = o.using(o.Output)
	}
	if !o.SharedFilesystem {
		err = r.CheckReach(o.paths...)
	}
	return r, o.Options, err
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
	ctx context.Context, options Options, prepare func(job.Options) (Job, error),
) (result Result, err error) {
	defer panics.Recover(&err)
	r, how, err := options.runner()
	if err != nil {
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

// executeOn is execute for a job on one table.
func executeOn[Result any, Job prepared[Result]](
	ctx context.Context, table *lanceio.Table, options Options, prepare func(job.Options) (Job, error),
) (result Result, err error) {
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return result, err
	}
	return execute[Result](ctx, options.using(table.URI()), prepare)
}
