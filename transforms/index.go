// Package transforms holds Beam transforms that read and maintain Lance tables.
//
// A job that changes a table is prepared first, which fixes the version that it
// reads and its transaction id, so that no step which a runner may repeat has to
// choose them. It is then applied to a pipeline. After the pipeline has run,
// Finish removes its temporary files and says whether it succeeded: a runner's
// own verdict does not prove that. Package pipelines does all three.
package transforms

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/internal/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/stages"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

var (
	listSamples = stages.Define("index.plan-sample", indexjob.Build.SampleTasks)
	drawSample  = stages.Define("index.sample", indexjob.Build.Sample)
	trainModel  = stages.Define("index.train", indexjob.Build.Train)
	storeModel  = stages.Define("index.store-model", indexjob.Build.StoreModel)
	listTasks   = stages.Define("index.plan", indexjob.Build.Tasks)
	buildPart   = stages.Define("index.build", indexjob.Build.Part)
	divideParts = stages.Define("index.divide", indexjob.Build.Divide)
	mergeRange  = stages.Define("index.merge", indexjob.Build.Merge)
	joinPieces  = stages.Define("index.join", indexjob.Build.Join)
	commitIndex = stages.Define("index.commit", indexjob.Build.Commit)
)

// IndexJob is a prepared job that makes index segments or a model. It can run once.
type IndexJob struct {
	launched *indexjob.Launched
}

// PrepareIndex prepares a job that builds an index.
func PrepareIndex(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) (*IndexJob, error) {
	return indexJob(indexjob.LaunchBuild(ctx, (*lance.Table)(table), options, how))
}

// PrepareMerge prepares a job that merges segments into one, which it does not commit.
func PrepareMerge(ctx context.Context, table *lanceio.Table, segments []index.Segment, how job.Options) (*IndexJob, error) {
	return indexJob(indexjob.LaunchMerge(ctx, (*lance.Table)(table), segments, how))
}

// PrepareTraining prepares a job that trains a vector index's model, and stores
// it at options.Model.
func PrepareTraining(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) (*IndexJob, error) {
	return indexJob(indexjob.LaunchTrain(ctx, (*lance.Table)(table), options, how))
}

func indexJob(launched *indexjob.Launched, err error) (*IndexJob, error) {
	if err != nil {
		return nil, err
	}
	return &IndexJob{launched}, nil
}

// ID returns the id of the job's transaction. It is empty if there is nothing to do,
// unless the job is detached: that one runs to write its result.
func (j *IndexJob) ID() string { return j.launched.Job.ID }

// Apply adds the job to a pipeline. It returns a PCollection<string> that gets
// the job's [index.Summary] as JSON when it is done, or is empty if its ID is.
func (j *IndexJob) Apply(s beam.Scope) beam.PCollection {
	s, build := s.Scope("lancebeam.Index"), j.launched.Job
	if j.launched.Idle {
		return beam.CreateList(s, []string{})
	}
	ready := stages.Start(s)
	if build.Trains {
		samples := drawSample.Apply(s, build, stages.Claim(s, listSamples.Apply(s, build, ready)))
		ready = trainModel.Apply(s, build, stages.Gather(s, samples))
	}
	if build.ModelOutput != "" {
		return stages.JSON(s, storeModel.Apply(s, build, ready))
	}
	tasks := stages.Claim(s, listTasks.Apply(s, build, ready))
	parts := buildPart.Apply(s, build, tasks)
	ranges := divideParts.Apply(s, build, stages.Group(s, parts))
	pieces := mergeRange.Apply(s, build, stages.Spread(s, ranges))
	segments := joinPieces.Apply(s, build, stages.Group(s, pieces))
	return stages.JSON(s, commitIndex.Apply(s, build, stages.Gather(s, segments)))
}

// Finish ends the job, given the error that running its pipeline returned. Do
// not call it for a detached job.
func (j *IndexJob) Finish(ctx context.Context, runErr error) (index.Summary, error) {
	return j.launched.Finish(ctx, failure.Unseal(runErr))
}
