package runner

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/container/tools"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamruntime "github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"
)

// ServeIfWorker works for a runner until it lets go, if the program's arguments
// say that a runner started it. Beam's boot program does that in a container. In
// a PROCESS environment the runner can start the program directly.
func ServeIfWorker(args []string) (served bool, err error) {
	if slices.Contains(args, "--worker=true") {
		go exitWithParent(os.Getppid())
		flag.Parse()
		beam.Init() // does not return
		return true, nil
	}
	given := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		given[name] = strings.Trim(value, `"'`) // prism quotes them
	}
	if given["--provision_endpoint"] == "" {
		return false, nil
	}
	ctx := grpcx.WriteWorkerID(context.Background(), given["--id"])
	info, err := tools.ProvisionInfo(ctx, given["--provision_endpoint"])
	if err != nil {
		return true, fmt.Errorf("cannot reach the runner that started this worker: %w", err)
	}
	beamruntime.Init()
	options := harness.Options{RunnerCapabilities: info.GetRunnerCapabilities(), StatusEndpoint: info.GetStatusEndpoint().GetUrl()}
	return true, harness.MainWithOptions(ctx, info.GetLoggingEndpoint().GetUrl(), info.GetControlEndpoint().GetUrl(), options)
}

// exitWithParent ends this process once its parent has ended. Beam's worker pool stops
// a worker by killing only the boot program, and Beam's harness waits to be killed, so
// each job would leave a process and its memory behind. Linux's parent-death signal
// will not do: it follows the parent's thread.
func exitWithParent(parent int) {
	for os.Getppid() == parent {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
