package pipelines

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/maintain"
)

// Maintain compacts a table's newest version, brings its indexes up to date and removes
// its old versions, as far as each is due. It runs one pipeline after another, so it
// cannot be detached.
//
// A step that fails does not stop the others, and the summary holds with an error too.
func Maintain(ctx context.Context, table *lanceio.Table, options maintain.Options, run Options) (maintain.Summary, error) {
	jobs, err := runner.MaintenanceJobs(run.internal(), func() {})
	if err != nil {
		return maintain.Summary{}, err
	}
	return maintainjob.Maintain(ctx, (*lance.Table)(table), options, jobs)
}

// Status says what [Maintain] would do with the same arguments. It reads only metadata,
// and runs no pipeline.
func Status(ctx context.Context, table *lanceio.Table, options maintain.Options, run Options) (maintain.Status, error) {
	return maintainjob.Inspect(ctx, (*lance.Table)(table), options, run.internal().Options)
}
