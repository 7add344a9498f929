package pipelines

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

// ExportSplits writes each split's rows to a file of its own.
func ExportSplits(ctx context.Context, all []splits.Split, options splits.ExportOptions, run Options) (splits.ExportSummary, error) {
	paths := []string{options.Folder}
	for _, split := range all {
		paths = append(paths, split.Table)
	}
	return execute[splits.ExportSummary](ctx, run.using(slices.Compact(paths)...), func(how job.Options) (*transforms.ExportJob, error) {
		return transforms.PrepareExport(ctx, all, options, how)
	})
}
