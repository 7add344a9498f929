package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

var (
	listChecks   = dofn.Define("verify.plan", indexjob.Verify.Checks)
	runCheck     = dofn.Define("verify.check", indexjob.Verify.Check)
	judgeSegment = dofn.Define("verify.judge", indexjob.Verify.Judge)
	writeReport  = dofn.Define("verify.report", indexjob.Verify.Report)
)

// VerifyJob is a prepared job that checks an index against its table. It can run once.
type VerifyJob struct {
	launched *indexjob.LaunchedVerify
}

// PrepareVerify prepares a job that checks the index of the given name.
func PrepareVerify(ctx context.Context, table *lanceio.Table, name string, how job.Options) (*VerifyJob, error) {
	launched, err := indexjob.LaunchVerify(ctx, (*lance.Table)(table), name, how)
	if err != nil {
		return nil, err
	}
	return &VerifyJob{launched}, nil
}

// ID returns the job's id.
func (j *VerifyJob) ID() string { return j.launched.Job.ID }

// Apply adds the job to a pipeline. It returns a PCollection<string> that gets
// the job's [index.Report] as JSON.
func (j *VerifyJob) Apply(s beam.Scope) beam.PCollection {
	s, verify := s.Scope("lancebeam.Verify"), j.launched.Job
	checks := dofn.Claim(s, listChecks.Apply(s, verify, dofn.Start(s)))
	findings := runCheck.Apply(s, verify, checks)
	segments := judgeSegment.Apply(s, verify, dofn.Group(s, findings))
	return dofn.JSON(s, writeReport.Apply(s, verify, dofn.Gather(s, segments)))
}

// Finish ends the job, given the error that running its pipeline returned. A
// wrong index is no error: the report says what is wrong. Do not call it for a
// detached job.
func (j *VerifyJob) Finish(ctx context.Context, runErr error) (index.Report, error) {
	return j.launched.Finish(ctx, errclass.Unseal(runErr))
}
