package transforms

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/jobs/exportjob"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
)

// ExportJob is a prepared job that writes a file for each split. It can run once.
// Its PCollection gets one element when all files are written.
type ExportJob struct {
	prepared[exportjob.Steps, splits.ExportSummary]
}

// PrepareExport prepares a job that writes each split's rows to a file of its
// own. Files that an earlier run finished are kept.
func PrepareExport(ctx context.Context, all []splits.Split, options splits.ExportOptions, how job.Options) (*ExportJob, error) {
	plan, err := exportjob.PlanExport(ctx, all, options, how)
	j := new(ExportJob)
	return orNil(j, j.start(ctx, plan, err, graph.Export))
}
