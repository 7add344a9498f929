// Package runner submits pipelines to Beam's runners, and makes up for what they
// leave out: a safe local server, cancellation and progress.
package runner

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal"

	"github.com/lancebeam/lancebeam/internal/failure"
)

// Runner is one of Beam's runners, as Beam's flags configure it.
type Runner struct {
	name string
}

// Named returns the runner of the given name. The default is direct.
func Named(name string) (Runner, error) {
	switch name := strings.TrimSuffix(strings.ToLower(name), "runner"); name {
	case "":
		return Runner{"direct"}, nil
	case "direct", "prism":
		return Runner{name}, nil
	}
	return Runner{}, failure.Usagef("unknown runner %q: the runners are direct and prism", name)
}

// Cluster reports whether the work is done in other processes.
func (r Runner) Cluster() bool { return false }

// Detached reports whether Run returns without waiting for the job.
func (r Runner) Detached() bool { return false }

// CheckReach refuses paths that the workers could not read. It ignores empty ones.
func (r Runner) CheckReach(...string) error { return nil }

// Run runs a pipeline that holds the job with the given id.
func (r Runner) Run(ctx context.Context, p *beam.Pipeline, _ string) error {
	if r.name == "direct" {
		_, err := direct.Execute(ctx, p)
		return err
	}
	initBeam()
	endpoint, err := localPrism()
	if err != nil {
		return err
	}
	submitting.Lock()
	defer submitting.Unlock()
	defer setFlag(jobopts.Endpoint, endpoint)()
	defer setFlag(jobopts.EnvironmentType, "loopback")()
	_, err = universal.Execute(ctx, p)
	return err
}

// submitting guards Beam's flags, which are its only way to take options.
var submitting sync.Mutex

func setFlag(flag *string, value string) (restore func()) {
	old := *flag
	*flag = value
	return func() { *flag = old }
}

// initBeam calls beam.Init for a program that has not, and undoes its change of logger.
var initBeam = sync.OnceFunc(func() {
	if !beam.Initialized() {
		defer slog.SetDefault(slog.Default())
		beam.Init()
	}
})
