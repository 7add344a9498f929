// Package pipelines runs each of lancebeam's jobs as a Beam pipeline of its own,
// and returns the result.
//
// A program that uses a cluster is also its own worker, so its main function
// must begin with flag.Parse and beam.Init, as any Beam program's does. Beam's
// own flags, such as --endpoint, configure the runner.
//
// A job that loses to another writer plans again and reuses its finished work, as
// often as [job.Options.ConflictRetries] allows.
//
// A job that Beam's flags detach returns a zero result once it is submitted, and
// writes the real one to [job.Options.Output].
package pipelines

import (
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/job"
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

	_ [0]func() // no unkeyed literals, so that fields can be added
}

func (o Options) internal() runner.Options {
	return runner.Options{Runner: o.Runner, RunnerOptions: o.RunnerOptions, SharedFilesystem: o.SharedFilesystem, Options: o.Options}
}
