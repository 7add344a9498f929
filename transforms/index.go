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
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

var (
	listSamples = dofn.Define("index.plan-sample", indexjob.Build.SampleTasks)
	drawSample  = dofn.Define("index.sample", indexjob.Build.Sample)
	trainModel  = dofn.Define("index.train", indexjob.Build.Train)
	storeModel  = dofn.Define("index.store-model", indexjob.Build.StoreModel)
	listTasks   = dofn.Define("index.plan", indexjob.Build.Tasks)
	buildPart   = dofn.Define("index.build", indexjob.Build.Part)
	divideParts = dofn.Define("index.divide", indexjob.Build.Divide)
	mergeRange  = dofn.Define("index.merge", indexjob.Build.Merge)
	joinPieces  = dofn.Define("index.join", indexjob.Build.Join)
	commitIndex = dofn.Define("index.commit", indexjob.Build.Commit)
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
	ready := dofn.Start(s)
	if build.Trains {
		samples := drawSample.Apply(s, build, dofn.Claim(s, listSamples.Apply(s, build, ready)))
		ready = trainModel.Apply(s, build, dofn.Gather(s, samples))
	}
	if build.ModelOutput != "" {
		return dofn.JSON(s, storeModel.Apply(s, build, ready))
	}
	tasks := dofn.Claim(s, listTasks.Apply(s, build, ready))
	parts := buildPart.Apply(s, build, tasks)
	ranges := divideParts.Apply(s, build, dofn.Group(s, parts))
	pieces := mergeRange.Apply(s, build, dofn.Spread(s, ranges))
	segments := joinPieces.Apply(s, build, dofn.Group(s, pieces))
	return dofn.JSON(s, commitIndex.Apply(s, build, dofn.Gather(s, segments)))
}

// Finish ends the job, given the error that running its pipeline returned. Do
// not call it for a detached job.
func (j *IndexJob) Finish(ctx context.Context, runErr error) (index.Summary, error) {
	return j.launched.Finish(ctx, errclass.Unseal(runErr))
}
