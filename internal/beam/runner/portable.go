package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/container/tools"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamruntime "github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/harness"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/metricsx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/hooks"
	jobpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/jobmanagement_v1"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/extworker"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/universal/runnerlib"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/util/grpcx"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/engine"
)

const (
	connectTimeout = 15 * time.Second
	pollEvery      = 2 * time.Second
)

// runOnJobServer does what Beam's universal runner does, but keeps hold of the
// job, so that it can follow and cancel it.
func (r Runner) runOnJobServer(ctx context.Context, p *beam.Pipeline, endpoint, id string) error {
	urn, config := jobopts.GetEnvironmentUrn(ctx), jobopts.GetEnvironmentConfig
	if !r.Remote() {
		// A worker in this process would otherwise take over its logging for good.
		hooks.DisableHook(harness.DefaultRemoteLoggingHook)
		worker, err := extworker.StartLoopback(ctx, 0)
		if err != nil {
			return err
		}
		defer func() { _ = worker.Stop(ctx) }()
		urn, config = "beam:env:external:v1", worker.EnvironmentConfig
	}
	graph, err := translate(ctx, p, urn, config)
	if err != nil {
		return err
	}
	connection, err := grpcx.Dial(ctx, endpoint, connectTimeout)
	if err != nil {
		return fmt.Errorf("cannot reach a Beam job server at %s: %w", endpoint, err)
	}
	defer func() { _ = connection.Close() }()
	job := portableJob{client: jobpb.NewJobServiceClient(connection), graph: graph, run: id}
	if err := job.submit(ctx, r); err != nil {
		return fmt.Errorf("the job server at %s did not take the job: %w", endpoint, err)
	}
	r.announce(job.id)
	if r.Detached() && r.Remote() && !r.ownPrism() {
		return nil
	}
	return job.wait(ctx, r.Remote())
}

// translate returns a pipeline in the form that every portable runner takes.
func translate(ctx context.Context, p *beam.Pipeline, urn string, config func(context.Context) string) (*pipepb.Pipeline, error) {
	edges, _, err := p.Build()
	if err != nil {
		return nil, err
	}
	environment, err := graphx.CreateEnvironment(ctx, urn, config)
	if err != nil {
		return nil, err
	}
	return graphx.Marshal(edges, &graphx.Options{Environment: environment, PipelineResourceHints: jobopts.GetPipelineResourceHints()})
}

type portableJob struct {
	client jobpb.JobServiceClient
	graph  *pipepb.Pipeline
	// run is our id for the job, and id the server's.
	run, id string
}

func (j *portableJob) submit(ctx context.Context, r Runner) error {
	binary := os.DevNull
	if r.Remote() && !workersHaveBinary() {
		var err error
		if binary, err = workerBinary(); err != nil {
			return err
		}
	}
	if err := runnerlib.UpdateGoEnvironmentWorker(binary, j.graph); err != nil {
		return err
	}
	options, err := r.pipelineOptions(jobName(j.run))
	if err != nil {
		return err
	}
	prepared, err := j.client.Prepare(ctx, &jobpb.PrepareJobRequest{Pipeline: j.graph, PipelineOptions: options, JobName: jobName(j.run)})
	if err != nil {
		return err
	}
	staging := prepared.GetArtifactStagingEndpoint().GetUrl()
	token, err := runnerlib.Stage(ctx, prepared.GetPreparationId(), staging, binary, prepared.GetStagingSessionToken())
	if err != nil {
		return err
	}
	// An interrupted request could start a job whose id we never learn.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	j.id, err = runnerlib.Submit(ctx, j.client, prepared.GetPreparationId(), token)
	return err
}

// workersHaveBinary reports whether a PROCESS environment starts this program
// itself, and not Beam's boot program, which would fetch it.
func workersHaveBinary() bool {
	var process struct{ Command string }
	return strings.EqualFold(*jobopts.EnvironmentType, "process") &&
		json.Unmarshal([]byte(*jobopts.EnvironmentConfig), &process) == nil &&
		slices.Contains([]string{filepath.Base(os.Args[0]), "lancebeam"}, filepath.Base(process.Command))
}

func (r Runner) pipelineOptions(name string) (*structpb.Struct, error) {
	hooks.SerializeHooksToOptions()
	beam.PipelineOptions.LoadOptionsFromFlags(nil)
	options, err := tools.OptionsToProto(beamruntime.RawOptionsWrapper{
		Options: beam.PipelineOptions.Export(), AppName: name, Experiments: append(jobopts.GetExperiments(), "beam_fn_api"),
		RetainDocker: *jobopts.RetainDockerContainers, Parallelism: *jobopts.Parallelism,
	})
	if err != nil {
		return nil, err
	}
	for key, value := range r.Options {
		options.Fields["beam:option:"+key+":v1"] = structpb.NewStringValue(value)
	}
	return options, nil
}

func (j *portableJob) wait(ctx context.Context, poll bool) error {
	ended := make(chan error, 1)
	go func() {
		ended <- panics.Catch(func() error { return runnerlib.WaitForCompletion(ctx, j.client, j.id) })
	}()
	var ticks <-chan time.Time
	if poll {
		ticks = time.Tick(pollEvery)
	}
	for {
		select {
		case <-ticks:
			j.readCounters(ctx)
		case err := <-ended:
			if ctx.Err() != nil {
				return interrupted(ctx, j.cancel)
			}
			if poll {
				j.readCounters(ctx)
			}
			return err
		}
	}
}

func (j *portableJob) cancel(ctx context.Context) error {
	_, err := j.client.Cancel(ctx, &jobpb.CancelJobRequest{JobId: j.id})
	return err
}

// readCounters ignores failures: progress is only a courtesy.
func (j *portableJob) readCounters(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollEvery)
	defer cancel()
	reply, err := j.client.GetJobMetrics(ctx, &jobpb.GetJobMetricsRequest{JobId: j.id})
	if err != nil {
		return
	}
	sums := map[string]int64{}
	for _, counter := range metricsx.FromMonitoringInfos(j.graph, reply.GetMetrics().GetAttempted(), nil).AllMetrics().Counters() {
		if counter.Key.Namespace == dofn.CounterNamespace {
			sums[counter.Key.Name] += counter.Attempted
		}
	}
	for stage, rows := range sums {
		engine.Observe(j.run, stage, rows)
	}
}
