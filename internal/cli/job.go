package cli

import (
	"context"
	"flag"
	"strings"

	"github.com/spf13/pflag"

	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/internal/pool"
	"github.com/lancebeam/lancebeam/internal/runner"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/pipelines"
)

type jobFlags struct {
	runner, workDir  string
	runnerOptions    map[string]string
	sharedFilesystem bool
	limits           pool.Limits
}

// JobFlags defines the flags that say where and how a job runs.
func (c *Call) JobFlags() {
	f := c.Flags
	f.StringVar(&c.job.runner, "runner", "direct", "Beam runner `NAME`: "+runner.Names+"; Beam's own flags pass through")
	f.StringToStringVar(&c.job.runnerOptions, "runner_option", nil, "a pipeline option for a Flink or Spark job server, as `KEY=VALUE`; repeats")
	f.Lookup("runner_option").DefValue = ""
	f.BoolVar(&c.job.sharedFilesystem, "shared_filesystem", false, "remote workers see local paths as this process does")
	f.Var(Size(&c.job.limits.Memory), "memory", "a worker process's memory budget, such as 1GiB (default: half the machine's, at most 1GiB a thread)")
	f.Var(Count(&c.job.limits.Threads), "threads", "a worker process's cores (default: all)")
	f.StringVar(&c.job.workDir, "work_dir", "", "path or `URI` for temporary files (default: a folder in the table)")
}

// JobOptions returns what the job flags say, and holds this process to its budget.
func (c *Call) JobOptions() (pipelines.Options, error) {
	options := pipelines.Options{Runner: c.job.runner, Options: job.Options{
		Memory: c.job.limits.Memory, Threads: c.job.limits.Threads, WorkDir: c.job.workDir,
		Output: c.Output, Progress: c.display.update, Note: c.Note,
	}}
	options.RunnerOptions, options.SharedFilesystem = c.job.runnerOptions, c.job.sharedFilesystem
	if err := c.job.limits.Check(); err != nil {
		return options, failure.Mark(err, failure.ErrUsage)
	}
	r, err := runner.Named(c.job.runner)
	if err != nil {
		return options, err
	}
	if !r.Remote() {
		c.job.limits.Enforce()
	} else if secrets := store.SecretOptions(c.StorageOptions()); len(secrets) > 0 {
		return options, failure.Usagef("--storage_option %s is a secret, and secrets are never sent to workers: "+
			"give it to them and to this command through the environment, as %s, or through the machine's own identity",
			secrets[0], strings.ToUpper(secrets[0]))
	}
	if r.Detached() && c.Output == "" {
		c.Note("nobody will wait for this job, so pass --output to keep its result")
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
	c.Output = ""
	return true
}

// beamFlag passes a value on to Beam. Only those flags reach Go's global flag
// set, all of which Beam copies into the job.
type beamFlag struct{ *flag.Flag }

func (f beamFlag) Set(value string) error { return flag.Set(f.Name, value) }
func (f beamFlag) String() string         { return f.Value.String() }
func (beamFlag) Type() string             { return "" }

func addBeamFlags(flags *pflag.FlagSet) {
	flag.VisitAll(func(f *flag.Flag) {
		if flags.Lookup(f.Name) != nil {
			return
		}
		added := flags.VarPF(beamFlag{f}, f.Name, "", f.Usage)
		added.Hidden = true
		if boolean, ok := f.Value.(interface{ IsBoolFlag() bool }); ok && boolean.IsBoolFlag() {
			added.NoOptDefVal = "true"
		}
	})
	// Every command accepts these, so that a script can pass the same flags to each.
	for _, name := range []string{"runner", "memory", "threads", "work_dir"} {
		if flags.Lookup(name) == nil {
			flags.String(name, "", "")
			flags.Lookup(name).Hidden = true
		}
	}
}

// OpenJob returns the table and the job's options, and checks the flags before
// it touches the table.
func (c *Call) OpenJob(ctx context.Context) (*lanceio.Table, pipelines.Options, error) {
	options, err := c.JobOptions()
	if err != nil {
		return nil, options, err
	}
	table, err := c.OpenTable(ctx)
	return table, options, err
}
