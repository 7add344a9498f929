package pipelines

import (
	"context"
	"maps"
	"slices"

	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

// ExportSplits writes each split's rows to a file of its own. Without a split
// it does nothing.
func ExportSplits(ctx context.Context, all []splits.Split, options splits.ExportOptions, run Options) (splits.ExportSummary, error) {
	prepare := func(how job.Options) (*transforms.ExportJob, error) {
		return transforms.PrepareExport(ctx, all, options, how)
	}
	if len(all) == 0 {
		idle, err := prepare(run.Options)
		if err != nil {
			return splits.ExportSummary{}, err
		}
		return idle.Finish(ctx, nil)
	}
	table, err := all[0].Open(ctx, splits.ReadOptions{StorageOptions: options.StorageOptions})
	if err != nil {
		return splits.ExportSummary{}, err
	}
	tables := map[string]bool{}
	for _, split := range all {
		tables[split.Table] = true
	}
	run = run.using(options.Folder).using(slices.Collect(maps.Keys(tables))...)
	return execute[splits.ExportSummary](ctx, table, run, prepare)
}
