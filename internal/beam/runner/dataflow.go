package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/options/jobopts"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	df "google.golang.org/api/dataflow/v1b3"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

const (
	dataflowPollEvery = 10 * time.Second
	// maxPollFailures lets a job outlast a short loss of the connection.
	maxPollFailures = 30
	// runLabel holds our id for a job.
	runLabel = "lancebeam-run"
)

// checkDataflowFlags comes before Beam's own checks, which look up credentials first.
func checkDataflowFlags() error {
	for _, name := range []string{"project", "region", "staging_location"} {
		if beamFlag(name) == "" {
			return errclass.Usagef("the dataflow runner needs --%s", name)
		}
	}
	if kind := strings.ToLower(*jobopts.EnvironmentType); kind != "" && kind != "docker" {
		return errclass.Usagef("Dataflow runs its workers in containers, so it takes no --environment_type")
	}
	// A Flex Template's launcher passes the flag at every launch.
	if beamFlag("template_location") != "" && os.Getenv("FLEX_TEMPLATE_GO_BINARY") == "" {
		return errclass.Usagef("a classic template would fix the table's version and the job's id for good: use a Flex Template")
	}
	return nil
}

// submitting guards Beam's flags, which are the Dataflow runner's only options.
var submitting sync.Mutex

func setFlag[T any](flag *T, value T) (restore func()) {
	old := *flag
	*flag = value
	return func() { *flag = old }
}

func withRunLabel(given, id string) (string, error) {
	var labels map[string]string
	if err := json.Unmarshal([]byte(cmp.Or(given, "{}")), &labels); err != nil || labels == nil {
		return "", errclass.Usagef("--labels must be a JSON object of strings, not %q", given)
	}
	labels[runLabel] = id
	text, err := json.Marshal(labels)
	return string(text), err
}

func submitToDataflow(ctx context.Context, p *beam.Pipeline, id string) (beam.PipelineResult, error) {
	binary, err := workerBinary()
	if err != nil {
		return nil, err
	}
	submitting.Lock()
	defer submitting.Unlock()
	labels, err := withRunLabel(beamFlag("labels"), id)
	if err != nil {
		return nil, err
	}
	defer flag.Set("labels", beamFlag("labels")) //nolint:errcheck // it takes any text
	_ = flag.Set("labels", labels)
	defer setFlag(jobopts.WorkerBinary, binary)()
	defer setFlag(jobopts.JobName, jobName(id))()
	defer setFlag(jobopts.Async, true)() // Beam's own wait cannot be interrupted
	return dataflow.Execute(ctx, p)
}

func (r Runner) runOnDataflow(ctx context.Context, p *beam.Pipeline, id string) error {
	result, err := submitToDataflow(ctx, p, id)
	// A template's launcher submits the job itself.
	if err != nil || beamFlag("template_location") != "" {
		return err
	}
	if beamFlag("dry_run") == "true" {
		return errors.New("it was a dry run, and nothing was submitted")
	}
	service, err := dataflowlib.NewClient(context.WithoutCancel(ctx), beamFlag("dataflow_endpoint"))
	if err != nil {
		return err
	}
	return r.follow(ctx, dataflowJob{service.Projects.Locations.Jobs, beamFlag("project"), beamFlag("region"), result.JobID()}, id, dataflowPollEvery)
}

// follow takes over the job that Beam says it submitted for a run.
func (r Runner) follow(ctx context.Context, job dataflowJob, run string, every time.Duration) error {
	// If a job of that name is running, Beam submits nothing and returns that one.
	if *jobopts.JobName != "" {
		if err := job.checkOwner(ctx, run, every/10); err != nil {
			return err
		}
	}
	if r.announce(job.id); r.Detached() {
		return nil
	}
	return job.wait(ctx, every)
}

type dataflowJob struct {
	jobs                *df.ProjectsLocationsJobsService
	project, region, id string
}

// checkOwner outlasts an interrupt, which may cancel the job only if it is ours.
func (j dataflowJob) checkOwner(ctx context.Context, run string, every time.Duration) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	for ; ; time.Sleep(every) {
		job, err := j.jobs.Get(j.project, j.region, j.id).View("JOB_VIEW_ALL").Context(ctx).Do()
		switch {
		case err == nil && job.Labels[runLabel] == run:
			return nil
		case err == nil:
			return fmt.Errorf("nothing was submitted, since Dataflow job %s is running under the name %q: "+
				"wait for it, or choose another --job_name", j.id, job.Name)
		case ctx.Err() != nil:
			return fmt.Errorf("cannot tell whether Dataflow job %s is this one, or another of its name: %w", j.id, err)
		}
	}
}

func (j dataflowJob) wait(ctx context.Context, every time.Duration) error {
	for failures := 0; ; {
		job, err := j.jobs.Get(j.project, j.region, j.id).Context(ctx).Do()
		switch {
		case ctx.Err() != nil:
			return interrupted(ctx, j.cancel)
		case err != nil:
			if failures++; failures == maxPollFailures {
				return fmt.Errorf("lost touch with Dataflow job %s: %w", j.id, err)
			}
		case job.CurrentState == "JOB_STATE_DONE":
			return nil
		case job.CurrentState == "JOB_STATE_FAILED":
			return fmt.Errorf("Dataflow job %s failed: %s", j.id, j.errorMessages(ctx)) //nolint:staticcheck // a name
		case job.CurrentState == "JOB_STATE_CANCELLED", job.CurrentState == "JOB_STATE_DRAINED", job.CurrentState == "JOB_STATE_UPDATED":
			return fmt.Errorf("Dataflow job %s was stopped: %s", j.id, job.CurrentState) //nolint:staticcheck // a name
		default:
			failures = 0
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
		}
	}
}

func (j dataflowJob) cancel(ctx context.Context) error {
	_, err := j.jobs.Update(j.project, j.region, j.id, &df.Job{RequestedState: "JOB_STATE_CANCELLED"}).Context(ctx).Do()
	return err
}

func (j dataflowJob) errorMessages(ctx context.Context) string {
	reply, err := j.jobs.Messages.List(j.project, j.region, j.id).MinimumImportance("JOB_MESSAGE_ERROR").Context(ctx).Do()
	if err != nil {
		return "see its log in the console"
	}
	var texts []string
	for _, message := range reply.JobMessages {
		texts = append(texts, message.MessageText)
	}
	return strings.Join(texts, "\n")
}
