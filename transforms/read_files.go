package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/exportjob"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
)

var (
	listFiles = dofn.Define("export.plan", fileList.lists)
	writeFile = dofn.Define("export.write", exportjob.Job.Write)
)

// fileList is given to the first step alone, so that the splits are in the graph once.
type fileList struct {
	engine.Config
	Tasks []exportjob.Task
}

func (l fileList) lists(context.Context, struct{}) ([][]exportjob.Task, error) {
	return engine.Lists(l.Tasks), nil
}

// ExportJob is a prepared job that writes a file for each split. It can run once.
type ExportJob struct {
	launched *exportjob.Launched
}

// PrepareExport prepares a job that writes each split's rows to a file of its
// own. Files that an earlier run finished are kept.
func PrepareExport(ctx context.Context, all []splits.Split, options splits.ExportOptions, how job.Options) (*ExportJob, error) {
	launched, err := exportjob.Launch(ctx, all, options, how)
	if err != nil {
		return nil, err
	}
	return &ExportJob{launched}, nil
}

// ID returns the job's id.
func (j *ExportJob) ID() string { return j.launched.Job.ID }

// Apply adds the job to a pipeline. It returns a PCollection<string> that gets
// one element when all files are written.
func (j *ExportJob) Apply(s beam.Scope) beam.PCollection {
	s, export := s.Scope("lancebeam.Export"), j.launched.Job
	tasks := dofn.Claim(s, listFiles.Apply(s, fileList{export.Config, j.launched.Tasks}, dofn.Start(s)))
	return dofn.JSON(s, dofn.Gather(s, writeFile.Apply(s, export, tasks)))
}

// Finish ends the job, given the error that running its pipeline returned. Do
// not call it for a detached job.
func (j *ExportJob) Finish(ctx context.Context, runErr error) (splits.ExportSummary, error) {
	return j.launched.Finish(ctx, errclass.Unseal(runErr))
}
