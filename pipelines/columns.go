package pipelines

import (
	"context"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/transforms"
)

// MergeColumns joins an input into a table, as new columns or as an update, and
// commits the result on the table's newest version.
func MergeColumns(ctx context.Context, table *lanceio.Table, input columns.Input, options columns.Options, run Options) (columns.Summary, error) {
	return executeOn[columns.Summary](ctx, table, run.using(input.URI), func(how job.Options) (*transforms.ColumnsJob, error) {
		return transforms.PrepareColumns(ctx, table, input, options, how)
	})
}
