package runner

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/option"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// fakeJob serves a job that goes through the given states, "" being an outage.
// It returns the body of any update.
func fakeJob(t *testing.T, polled func(), states ...string) (dataflowJob, *string) {
	update := new(string)
	text, err := withRunLabel(`{"team": "search"}`, "first")
	require.NoError(t, err)
	var labels map[string]string
	require.NoError(t, json.Unmarshal([]byte(text), &labels))
	require.Equal(t, "search", labels["team"])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var reply any = df.Job{}
		switch {
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			*update = string(body)
		case strings.HasSuffix(r.URL.Path, "/messages"):
			text := "plan dump\ncaused by: " + errclass.Seal(errors.New("fragment 7 is cut short")).Error()
			reply = df.ListJobMessagesResponse{JobMessages: []*df.JobMessage{{MessageText: text}, {MessageText: "Workflow failed."}}}
		default:
			if reply = (df.Job{CurrentState: "JOB_STATE_" + states[0], Labels: labels}); states[0] == "" {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			states = states[min(1, len(states)-1):]
			polled()
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	service, err := df.NewService(t.Context(), option.WithEndpoint(server.URL), option.WithHTTPClient(server.Client()))
	require.NoError(t, err)
	return dataflowJob{service.Projects.Locations.Jobs, "project", "region", "job"}, update
}

func TestWaitingForDataflow(t *testing.T) {
	wait := func(states ...string) error {
		job, _ := fakeJob(t, func() {}, states...)
		return errclass.Unseal(job.wait(t.Context(), time.Millisecond))
	}
	require.NoError(t, wait("PENDING", "", "RUNNING", "DONE"))
	require.EqualError(t, wait("RUNNING", "FAILED"), "fragment 7 is cut short")
	require.ErrorContains(t, wait("CANCELLED"), "was stopped")
	require.ErrorContains(t, wait("DRAINED"), "was stopped")
	require.ErrorContains(t, wait(""), "lost touch")
}

func TestAnInterruptCancelsTheDataflowJob(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	job, update := fakeJob(t, interrupt, "RUNNING")
	require.ErrorIs(t, job.wait(ctx, time.Millisecond), context.Canceled)
	require.Contains(t, *update, "JOB_STATE_CANCELLED")
}

func TestARunningJobOfTheSameNameIsLeftAlone(t *testing.T) {
	for _, async := range []string{"false", "true"} {
		setFlags(t, map[string]string{"job_name": "nightly", "async": async})
		var announced []string
		r := Runner{name: "dataflow", Submitted: func(id string) { announced = append(announced, id) }}

		ctx, interrupt := context.WithCancel(t.Context())
		job, update := fakeJob(t, interrupt, "", "RUNNING")
		require.ErrorContains(t, r.follow(ctx, job, "second", time.Millisecond), "nothing was submitted")
		require.Empty(t, *update)
		require.Empty(t, announced)

		job, _ = fakeJob(t, func() {}, "RUNNING", "DONE")
		require.NoError(t, r.follow(t.Context(), job, "first", time.Millisecond))
		require.Equal(t, []string{"job"}, announced)
	}
}
