// Package runner submits pipelines to Beam's runners, and makes up for what they
// leave out: a safe local server, cancellation, progress and early checks.
package runner

import (
	"context"
	"flag"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Names lists the runners for the user.
var Names = []string{"direct", "prism", "flink", "spark", "dataflow", "universal"}

// Runner is one of Beam's runners, as Beam's flags configure it.
type Runner struct {
	// Options are for a job server's own runner, which Beam's Go flags do not reach.
	Options map[string]string
	// Submitted, if set, is given the id that a cluster has for the job.
	Submitted func(id string)

	name string
}

// Named returns the runner of the given name, the default being direct, and
// checks that Beam's flags suit it.
func Named(name string) (Runner, error) {
	r := Runner{name: strings.TrimSuffix(strings.ToLower(name), "runner")}
	switch r.name {
	case "":
		r.name = "direct"
	case "direct", "prism":
	case "flink", "spark", "universal", "portable":
		if *jobopts.Endpoint == "" {
			return r, errclass.Usagef("the %s runner needs --endpoint, the host:port of its Beam job server", r.name)
		}
	case "dataflow":
		if err := checkDataflowFlags(); err != nil {
			return r, err
		}
	default:
		return r, errclass.Usagef("unknown runner %q: the runners are %s", name, strings.Join(Names, ", "))
	}
	if r.Cluster() && !r.Remote() && r.Detached() {
		return r, errclass.Usagef("a LOOPBACK worker ends with this process, so it cannot be used with --async")
	}
	if !r.Remote() || workersHaveBinary() {
		return r, nil
	}
	binary, err := workerBinary()
	if err != nil {
		return r, err
	}
	return r, r.checkWorkerBinary(binary, *jobopts.WorkerBinary != "")
}

// ownPrism reports whether the job server runs in this process.
func (r Runner) ownPrism() bool { return r.name == "prism" && *jobopts.Endpoint == "" }

// Remote reports whether the work is done in other processes.
func (r Runner) Remote() bool {
	switch {
	case r.name == "direct":
		return false
	case r.ownPrism() && *jobopts.EnvironmentType == "":
		return false
	}
	return !jobopts.IsLoopback()
}

// Cluster reports whether the runner spreads the work itself, and may repeat it.
func (r Runner) Cluster() bool { return r.Remote() || r.name != "direct" && !r.ownPrism() }

// Detached reports whether nobody waits for the job's result. A local runner
// still runs it to its end.
func (r Runner) Detached() bool { return *jobopts.Async || beamFlag("template_location") != "" }

func beamFlag(name string) string { return flag.Lookup(name).Value.String() }

// checkReach refuses paths that the workers could not read. It ignores empty ones.
func (r Runner) checkReach(uris []string) error {
	for _, uri := range uris {
		if place, err := store.Parse(uri, nil); err == nil && place.IsLocal() && r.Remote() {
			return errclass.Usagef("%s is a local path, which %s workers cannot reach: use a bucket, or pass "+
				"--shared_filesystem if every worker has it mounted there", uri, r.name)
		}
	}
	return nil
}

// Run runs a pipeline that holds the job with the given id. Cancelling ctx
// cancels the job.
func (r Runner) Run(ctx context.Context, p *beam.Pipeline, id string) (err error) {
	defer panics.Recover(&err)
	if r.name == "direct" {
		return runDirect(ctx, p)
	}
	initBeam()
	if r.name == "dataflow" {
		return r.runOnDataflow(ctx, p, id)
	}
	endpoint := *jobopts.Endpoint
	if r.ownPrism() {
		if endpoint, err = localPrism(); err != nil {
			return err
		}
	}
	return r.runOnJobServer(ctx, p, endpoint, id)
}

func (r Runner) announce(id string) {
	if r.Submitted != nil && !r.ownPrism() {
		r.Submitted(id)
	}
}

const cancelTimeout = 15 * time.Second

// interrupted asks a runner to cancel the job whose context has ended, and
// returns why that ended.
func interrupted(ctx context.Context, cancel func(context.Context) error) error {
	asking, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	_ = cancel(asking) // if the job goes on regardless, its steps find the run given up, and fail
	return ctx.Err()
}

func jobName(id string) string {
	if *jobopts.JobName != "" {
		return *jobopts.JobName
	}
	return "lancebeam-" + id
}

// initBeam calls beam.Init for a program that has not, and undoes its change of logger.
var initBeam = sync.OnceFunc(func() {
	if !beam.Initialized() {
		defer slog.SetDefault(slog.Default())
		beam.Init()
	}
})
