package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
)

type jobFlags struct {
	runner, workDir  string
	runnerOptions    map[string]string
	sharedFilesystem bool
	limits           pool.Limits
	explain          bool
	conflictRetries  *int
}

// JobFlags defines the flags that say where and how a job runs.
func (c *Call) JobFlags() {
	f := c.Flags
	f.StringVar(&c.job.runner, "runner", "direct", "the Beam `RUNNER`: "+Or(runner.Names)+"; Beam's own flags are accepted too")
	c.Offer("runner", runner.Names...)
	f.StringToStringVar(&c.job.runnerOptions, "runner_option", nil, "a pipeline option for a Flink or Spark job server, as `KEY=VALUE`; can be repeated")
	f.Lookup("runner_option").DefValue = ""
	f.BoolVar(&c.job.sharedFilesystem, "shared_filesystem", false, "allow local paths on a cluster, where every worker has them mounted")
	f.Var(Size(&c.job.limits.Memory), "memory", "the memory that each worker process may use, such as 1GiB (default: half the machine's, at most 1GiB a thread)")
	f.Var(Count(&c.job.limits.Threads), "threads", "the cores that each worker process may use (default: all)")
	f.StringVar(&c.job.workDir, "work_dir", "", "path or `URI` for temporary files (default: a folder in the table)")
}

// ExplainFlag defines --explain, for a [Job] that has an Explain.
func (c *Call) ExplainFlag() {
	c.Flags.BoolVar(&c.job.explain, "explain", false, "show what the job would read and write, and change nothing")
}

// ConflictFlag defines --conflict_retries, for a job that commits.
func (c *Call) ConflictFlag() {
	c.job.conflictRetries = c.Flags.Int("conflict_retries", engine.DefaultConflictRetries, "retry up to `N` times if the commit conflicts with another writer's")
}

// Job is a command's use of one of the jobs on a table.
type Job[Steps engine.Steps, Result any, Plan engine.Planned[Steps, Result]] struct {
	Plan  func(*lance.Table, job.Options) (Plan, error)
	Graph func(beam.Scope, Steps) beam.PCollection
	// Explain prints the plan for --explain, and Report prints the result otherwise.
	Explain func(Plan) error
	Report  func(Result) error
}

// Run checks the job flags, opens the table and runs the job on it.
func (j Job[Steps, Result, Plan]) Run(ctx context.Context, c *Call) error {
	options, err := c.JobOptions()
	if err != nil {
		return err
	}
	table, err := c.OpenTable(ctx)
	if err != nil {
		return err
	}
	if c.job.explain {
		planned, err := runner.Plan(options, func(how job.Options) (Plan, error) { return j.Plan((*lance.Table)(table), how) })
		if err != nil {
			return err
		}
		return j.Explain(planned)
	}
	result, err := runner.ExecuteOn(ctx, options, (*lance.Table)(table), j.Graph, j.Plan)
	if err != nil || c.Submitted() {
		return err
	}
	return j.Report(result)
}

// JobOptions returns what the job flags say, and holds this process to its budget.
func (c *Call) JobOptions() (runner.Options, error) {
	options := runner.Options{Runner: c.job.runner, Options: job.Options{
		Memory: c.job.limits.Memory, Threads: c.job.limits.Threads, WorkDir: c.job.workDir,
		Output: c.output, Progress: c.display.update, Note: c.Note,
	}}
	options.RunnerOptions, options.SharedFilesystem = c.job.runnerOptions, c.job.sharedFilesystem
	if err := c.job.limits.Check(); err != nil {
		return options, errclass.Mark(err, errclass.ErrUsage)
	}
	if retries := c.job.conflictRetries; retries != nil {
		if *retries < 0 {
			return options, errclass.Usagef("--conflict_retries must be 0 or more, not %d", *retries)
		}
		options.ConflictRetries = cmp.Or(*retries, -1)
	}
	r, err := runner.Named(c.job.runner)
	if err != nil {
		return options, err
	}
	if !r.Remote() {
		c.job.limits.Enforce()
	} else if secrets := store.SecretOptions(c.StorageOptions()); len(secrets) > 0 {
		if property, ok := strings.CutPrefix(secrets[0], store.NamespacePrefix); ok {
			return options, errclass.Usagef("--namespace_option %s may be a secret, and secrets are never sent to workers: "+
				`give it to them and to this command through the environment, as %s="Name: value"`, property, store.HeadersVariable)
		} else if strings.Contains(secrets[0], ".") { // a header's or a base path's, which has no variable
			return options, errclass.Usagef("--storage_option %s may be a secret, and secrets are never sent to workers: "+
				"leave it out, or use a local runner", secrets[0])
		}
		return options, errclass.Usagef("--storage_option %s is a secret, and secrets are never sent to workers: "+
			"give it to them and to this command through the environment, as %s, or through the machine's own identity",
			secrets[0], strings.ToUpper(secrets[0]))
	}
	if r.Detached() && !c.job.explain && c.Flags.Lookup("output").Value.String() == "" {
		c.Note("this command will not wait for the job, so pass --output to keep its result")
	}
	return options, nil
}

// Submitted reports whether the job was only handed to its runner, which will
// write the result. If so it says so, and the command has nothing to print.
func (c *Call) Submitted() bool {
	if r, err := runner.Named(c.job.runner); err != nil || !r.Detached() {
		return false
	}
	c.Note("the job was handed to its runner")
	c.output = ""
	return true
}

// RequireWaiting refuses a detached runner, for something that runs several jobs in turn.
func (c *Call) RequireWaiting(what string) error { return runner.RequireWaiting(c.job.runner, what) }

// Explains reports whether --explain was given.
func (c *Call) Explains() bool { return c.job.explain }

// ClearProgress removes a finished job's bars, to make room for the next job's.
func (c *Call) ClearProgress() { c.display.clear() }

// Costs is what --json adds to every job's result. The traffic with buckets is
// this process's alone.
type Costs struct {
	Seconds      float64 `json:"seconds"`
	Requests     int64   `json:"requests,omitempty"`
	BytesRead    int64   `json:"bytes_read,omitempty"`
	BytesWritten int64   `json:"bytes_written,omitempty"`
}

// Costs returns the call's costs so far.
func (c *Call) Costs() Costs {
	traffic := store.Traffic()
	return Costs{c.Elapsed().Seconds(), traffic.Requests, traffic.BytesRead, traffic.BytesWritten}
}
