package transforms

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

var (
	listInputs     = dofn.Define("columns.plan", columnjob.Job.Tasks)
	scatterRows    = dofn.Define("columns.scatter", columnjob.Job.Scatter)
	listPartitions = dofn.Define("columns.plan-join", columnjob.Job.Partitions)
	joinKeys       = dofn.Define("columns.join", columnjob.Job.Join)
	listBlocks     = dofn.Define("columns.plan-fill", columnjob.Job.Blocks)
	fillBlock      = dofn.Define("columns.fill", columnjob.Job.Fill)
	assembleFile   = dofn.Define("columns.assemble", columnjob.Job.Assemble)
	commitColumns  = dofn.Define("columns.commit", columnjob.Job.Commit)
)

func init() {
	register.DoFn3x1[context.Context, Batch, func(string, []byte), error](&scatterFn{})
}

// ColumnsJob is a prepared job that merges files into a table. It can run once.
type ColumnsJob struct {
	launched *columnjob.Launched
}

// PrepareColumns prepares a job that joins an input into a table, as new columns
// or as an update. The result goes on the table's newest version.
func PrepareColumns(ctx context.Context, table *lanceio.Table, input columns.Input, options columns.Options, how job.Options) (*ColumnsJob, error) {
	launched, err := columnjob.Launch(ctx, (*lance.Table)(table), input, options, how)
	if err != nil {
		return nil, err
	}
	return &ColumnsJob{launched}, nil
}

// ID returns the id of the job's transaction.
func (j *ColumnsJob) ID() string { return j.launched.Job.ID }

// Apply adds the job to a pipeline. It returns a PCollection<string> that gets
// the job's [columns.Summary] as JSON when it is done.
func (j *ColumnsJob) Apply(s beam.Scope) beam.PCollection {
	s = s.Scope("lancebeam.MergeColumns")
	return j.place(s, j.scatter(s))
}

func (j *ColumnsJob) scatter(s beam.Scope) dofn.Collection[columnjob.Spilled] {
	merge := j.launched.Job
	return scatterRows.Apply(s, merge, dofn.Claim(s, listInputs.Apply(s, merge, dofn.Start(s))))
}

func (j *ColumnsJob) place(s beam.Scope, spilled dofn.Collection[columnjob.Spilled]) beam.PCollection {
	merge := j.launched.Job
	if merge.Keyed() {
		partitions := dofn.Claim(s, listPartitions.Apply(s, merge, dofn.Gather(s, spilled)))
		spilled = joinKeys.Apply(s, merge, partitions)
	}
	blocks := dofn.Claim(s, listBlocks.Apply(s, merge, dofn.Gather(s, spilled)))
	pieces := fillBlock.Apply(s, merge, blocks)
	files := assembleFile.Apply(s, merge, dofn.Group(s, pieces))
	return dofn.JSON(s, commitColumns.Apply(s, merge, dofn.Gather(s, files)))
}

// Finish ends the job, given the error that running its pipeline returned. Do
// not call it for a detached job.
func (j *ColumnsJob) Finish(ctx context.Context, runErr error) (columns.Summary, error) {
	return j.launched.Finish(ctx, errclass.Unseal(runErr))
}

// ComputedColumnsJob is a prepared job that merges a PCollection into a table.
// It can run once.
type ComputedColumnsJob struct {
	merge ColumnsJob
}

// PrepareComputedColumns is [PrepareColumns] for rows that the pipeline computes.
// schema is that of their batches, with the key and the columns to merge.
func PrepareComputedColumns(ctx context.Context, table *lanceio.Table, schema *arrow.Schema, options columns.Options, how job.Options) (*ComputedColumnsJob, error) {
	if schema == nil {
		return nil, errors.New("the schema of the batches is nil")
	}
	launched, err := columnjob.LaunchForRows(ctx, (*lance.Table)(table), schema, options, how)
	if err != nil {
		return nil, err
	}
	return &ComputedColumnsJob{ColumnsJob{launched}}, nil
}

// ID returns the id of the job's transaction.
func (j *ComputedColumnsJob) ID() string { return j.merge.ID() }

// Finish is as for [ColumnsJob.Finish].
func (j *ComputedColumnsJob) Finish(ctx context.Context, runErr error) (columns.Summary, error) {
	return j.merge.Finish(ctx, runErr)
}

// Apply merges a bounded PCollection<[Batch]> in the global window, whose rows
// may come in any order. They go to temporary files and not through a shuffle. It
// returns what [ColumnsJob.Apply] does.
func (j *ComputedColumnsJob) Apply(s beam.Scope, batches beam.PCollection) beam.PCollection {
	s = s.Scope("lancebeam.MergeColumns")
	encoded, err := json.Marshal(j.merge.launched.Job)
	if err != nil {
		panic(err) // as Beam does for a graph that cannot be built
	}
	computed := dofn.Collection[columnjob.Spilled]{PCollection: beam.ParDo(s, &scatterFn{Job: encoded}, batches)}
	return j.merge.place(s, dofn.Flatten(s, computed, j.merge.scatter(s)))
}

// scatterFn emits one descriptor for all the rows of a bundle, so the runner
// keeps or drops them together.
type scatterFn struct {
	Job []byte

	job       columnjob.Job
	scatterer *columnjob.Scatterer
}

func (fn *scatterFn) Setup() error { return json.Unmarshal(fn.Job, &fn.job) }

func (fn *scatterFn) StartBundle(context.Context, func(string, []byte)) { fn.scatterer = nil }

func (fn *scatterFn) ProcessElement(ctx context.Context, batch Batch, _ func(string, []byte)) error {
	return fn.do(ctx, func() (err error) {
		if fn.scatterer == nil {
			if fn.scatterer, err = fn.job.NewScatterer(ctx); err != nil {
				return err
			}
		}
		return fn.scatterer.Add(batch.RecordBatch)
	})
}

func (fn *scatterFn) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
	if fn.scatterer == nil {
		return nil
	}
	var encoded []byte
	err := fn.do(ctx, func() error {
		spilled, err := fn.scatterer.Close()
		if err == nil {
			encoded, err = json.Marshal(spilled)
		}
		return err
	})
	if err == nil {
		emit("", encoded)
	}
	return err
}

func (fn *scatterFn) do(ctx context.Context, work func() error) error {
	if err := fn.job.Do(ctx, nil, func(context.Context) error { return work() }); err != nil {
		return errclass.Seal(err)
	}
	return nil
}
