package transforms

import (
	"context"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// IndexJob is a prepared job that makes index segments or a model. It can run once.
type IndexJob struct {
	prepared[indexjob.Build, index.Summary]
}

// PrepareIndex prepares a job that builds an index.
func PrepareIndex(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) (*IndexJob, error) {
	plan, err := indexjob.PlanBuild(ctx, (*lance.Table)(table), options, how)
	j := new(IndexJob)
	return orNil(j, j.start(ctx, plan, err, graph.Index))
}

// PrepareMerge prepares a job that merges segments into one, which it does not commit.
func PrepareMerge(ctx context.Context, table *lanceio.Table, segments []index.Segment, how job.Options) (*IndexJob, error) {
	plan, err := indexjob.PlanMerge(ctx, (*lance.Table)(table), segments, how)
	j := new(IndexJob)
	return orNil(j, j.start(ctx, plan, err, graph.Index))
}

// PrepareTraining prepares a job that trains a vector index's model, and stores
// it at options.Model.
func PrepareTraining(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) (*IndexJob, error) {
	plan, err := indexjob.PlanTrain(ctx, (*lance.Table)(table), options, how)
	j := new(IndexJob)
	return orNil(j, j.start(ctx, plan, err, graph.Index))
}

// VerifyJob is a prepared job that checks an index against its table. It can run
// once. A wrong index is no error: the report says what is wrong.
type VerifyJob struct {
	prepared[indexjob.Verify, index.Report]
}

// PrepareVerify prepares a job that checks the index of the given name.
func PrepareVerify(ctx context.Context, table *lanceio.Table, name string, how job.Options) (*VerifyJob, error) {
	plan, err := indexjob.PlanVerify(ctx, (*lance.Table)(table), name, how)
	j := new(VerifyJob)
	return orNil(j, j.start(ctx, plan, err, graph.Verify))
}
