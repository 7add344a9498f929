package pipelines

import (
	"context"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/jobs/exportjob"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/jobs/writejob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/write"
)

// BuildIndex builds an index, and commits it unless options say otherwise.
func BuildIndex(ctx context.Context, table *lanceio.Table, options index.Options, run Options) (index.Summary, error) {
	return runner.ExecuteOn(ctx, run.internal(), (*lance.Table)(table), graph.Index, func(table *lance.Table, how job.Options) (*indexjob.Plan, error) {
		return indexjob.PlanBuild(ctx, table, options, how)
	})
}

// MergeSegments merges segments into one, which is in the summary and is not committed.
func MergeSegments(ctx context.Context, table *lanceio.Table, segments []index.Segment, run Options) (index.Summary, error) {
	return runner.Execute(ctx, run.internal(), graph.Index, func(how job.Options) (*indexjob.Plan, error) {
		return indexjob.PlanMerge(ctx, (*lance.Table)(table), segments, how)
	})
}

// TrainModel trains a vector index's model, and stores it at options.Model.
func TrainModel(ctx context.Context, table *lanceio.Table, options index.Options, run Options) (index.Summary, error) {
	return runner.Execute(ctx, run.internal(), graph.Index, func(how job.Options) (*indexjob.Plan, error) {
		return indexjob.PlanTrain(ctx, (*lance.Table)(table), options, how)
	})
}

// VerifyIndex checks an index against the table's rows. A wrong index is no
// error: the report says what is wrong.
func VerifyIndex(ctx context.Context, table *lanceio.Table, name string, run Options) (index.Report, error) {
	return runner.Execute(ctx, run.internal(), graph.Verify, func(how job.Options) (*indexjob.VerifyPlan, error) {
		return indexjob.PlanVerify(ctx, (*lance.Table)(table), name, how)
	})
}

// MergeColumns joins an input into a table, as new columns or as an update, and
// commits the result on the table's newest version.
func MergeColumns(ctx context.Context, table *lanceio.Table, input columns.Input, options columns.Options, run Options) (columns.Summary, error) {
	return runner.ExecuteOn(ctx, run.internal(), (*lance.Table)(table), graph.Columns, func(_ *lance.Table, how job.Options) (*columnjob.Plan, error) {
		// The input's addresses refer to table, however often the job is planned.
		return columnjob.PlanFiles(ctx, (*lance.Table)(table), input, options, how)
	})
}

// Load writes an input to a table, which may come from [lanceio.OpenOrNew], in one commit.
func Load(ctx context.Context, table *lanceio.Table, input columns.Input, options write.Options, run Options) (write.Summary, error) {
	return runner.ExecuteOn(ctx, run.internal(), (*lance.Table)(table), graph.Load, func(table *lance.Table, how job.Options) (*writejob.Plan, error) {
		return writejob.PlanFiles(ctx, table, input, options, how)
	})
}

// Compact joins small fragments, drops deleted rows and remaps the indexes, in one
// commit.
func Compact(ctx context.Context, table *lanceio.Table, options compact.Options, run Options) (compact.Summary, error) {
	return runner.ExecuteOn(ctx, run.internal(), (*lance.Table)(table), graph.Compact,
		func(table *lance.Table, how job.Options) (*compactjob.Plan, error) {
			return compactjob.PlanCompaction(ctx, table, options, how)
		})
}

// ExportSplits writes each split's rows to a file of its own.
func ExportSplits(ctx context.Context, all []splits.Split, options splits.ExportOptions, run Options) (splits.ExportSummary, error) {
	return runner.Execute(ctx, run.internal(), graph.Export, func(how job.Options) (*exportjob.Plan, error) {
		return exportjob.PlanExport(ctx, all, options, how)
	})
}
