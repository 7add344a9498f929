package runner

import (
	"context"
	"errors"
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

func submitToDataflow(ctx context.Context, p *beam.Pipeline, id string) (beam.PipelineResult, error) {
	binary, err := workerBinary()
	if err != nil {
		return nil, err
	}
	submitting.Lock()
	defer submitting.Unlock()
	defer setFlag(jobopts.WorkerBinary, binary)()
	defer setFlag(jobopts.JobName, jobName(id))()
	defer setFlag(jobopts.Async, true)() // Beam's own wait cannot be interrupted
	return dataflow.Execute(ctx, p)
}

func (r Runner) runOnDataflow(ctx context.Context, p *beam.Pipeline, id string) error {
	result, err := submitToDataflow(ctx, p, id)
	if err != nil || r.Detached() {
		return err
	}
	if beamFlag("dry_run") == "true" {
		return errors.New("it was a dry run, and nothing was submitted")
	}
	service, err := dataflowlib.NewClient(ctx, beamFlag("dataflow_endpoint"))
	if err != nil {
		return err
	}
	return dataflowJob{service.Projects.Locations.Jobs, beamFlag("project"), beamFlag("region"), result.JobID()}.wait(ctx, dataflowPollEvery)
}

type dataflowJob struct {
	jobs                *df.ProjectsLocationsJobsService
	project, region, id string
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
