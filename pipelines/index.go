package pipelines

import (
	"context"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/transforms"
)

// BuildIndex builds an index, and commits it unless options say otherwise.
func BuildIndex(ctx context.Context, table *lanceio.Table, options index.Options, run Options) (index.Summary, error) {
	return executeOn[index.Summary](ctx, table, run.usingModel(options), func(how job.Options) (*transforms.IndexJob, error) {
		return transforms.PrepareIndex(ctx, table, options, how)
	})
}

// MergeSegments merges segments into one, which is in the summary and is not committed.
func MergeSegments(ctx context.Context, table *lanceio.Table, segments []index.Segment, run Options) (index.Summary, error) {
	return executeOn[index.Summary](ctx, table, run, func(how job.Options) (*transforms.IndexJob, error) {
		return transforms.PrepareMerge(ctx, table, segments, how)
	})
}

// TrainModel trains a vector index's model, and stores it at options.Model.
func TrainModel(ctx context.Context, table *lanceio.Table, options index.Options, run Options) (index.Summary, error) {
	return executeOn[index.Summary](ctx, table, run.usingModel(options), func(how job.Options) (*transforms.IndexJob, error) {
		return transforms.PrepareTraining(ctx, table, options, how)
	})
}

// VerifyIndex checks an index against the table's rows. A wrong index is no
// error: the report says what is wrong.
func VerifyIndex(ctx context.Context, table *lanceio.Table, name string, run Options) (index.Report, error) {
	return executeOn[index.Report](ctx, table, run, func(how job.Options) (*transforms.VerifyJob, error) {
		return transforms.PrepareVerify(ctx, table, name, how)
	})
}

func (o Options) usingModel(options index.Options) Options {
	return o.using(options.Model, options.Centroids, options.Codebook)
}
