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
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

func init() {
	register.DoFn3x1[context.Context, Batch, func(string, []byte), error](&scatterBatches{})
}

// ColumnsJob is a prepared job that merges files into a table. It can run once.
type ColumnsJob struct {
	prepared[columnjob.Job, columns.Summary]
}

// PrepareColumns prepares a job that joins an input into a table, as new columns
// or as an update. The result goes on the table's newest version.
func PrepareColumns(ctx context.Context, table *lanceio.Table, input columns.Input, options columns.Options, how job.Options) (*ColumnsJob, error) {
	plan, err := columnjob.PlanFiles(ctx, (*lance.Table)(table), input, options, how)
	j := new(ColumnsJob)
	return orNil(j, j.start(ctx, plan, err, graph.Columns))
}

// ComputedColumnsJob is a prepared job that merges a PCollection into a table.
// It can run once.
type ComputedColumnsJob struct {
	prepared[columnjob.Job, columns.Summary]
}

// PrepareComputedColumns is [PrepareColumns] for rows that the pipeline computes.
// schema is that of their batches, with the key and the columns to merge.
func PrepareComputedColumns(ctx context.Context, table *lanceio.Table, schema *arrow.Schema, options columns.Options, how job.Options) (*ComputedColumnsJob, error) {
	if schema == nil {
		return nil, errors.New("the schema of the batches is nil")
	}
	plan, err := columnjob.PlanRows(ctx, (*lance.Table)(table), schema, options, how)
	j := new(ComputedColumnsJob)
	return orNil(j, j.start(ctx, plan, err, nil))
}

// Apply merges a bounded PCollection<[Batch]> in the global window, whose rows
// may come in any order. They go to temporary files and not through a shuffle. It
// returns what [ColumnsJob.Apply] does.
func (j *ComputedColumnsJob) Apply(s beam.Scope, batches beam.PCollection) beam.PCollection {
	encoded, err := json.Marshal(j.job.Steps)
	if err != nil {
		panic(err) // as Beam does for a graph that cannot be built
	}
	computed := dofn.Collection[columnjob.Spilled]{PCollection: beam.ParDo(s.Scope("lancebeam.MergeColumns"), &scatterBatches{Job: encoded}, batches)}
	return graph.ColumnsWith(s, j.job.Steps, computed)
}

// scatterBatches emits one descriptor for all the rows of a bundle, so the runner
// keeps or drops them together.
type scatterBatches struct {
	Job []byte

	job       columnjob.Job
	scatterer *columnjob.Scatterer
}

func (fn *scatterBatches) Setup() error { return json.Unmarshal(fn.Job, &fn.job) }

func (fn *scatterBatches) StartBundle(context.Context, func(string, []byte)) { fn.scatterer = nil }

func (fn *scatterBatches) ProcessElement(ctx context.Context, batch Batch, _ func(string, []byte)) error {
	return fn.do(ctx, func() (err error) {
		if fn.scatterer == nil {
			if fn.scatterer, err = fn.job.NewScatterer(ctx); err != nil {
				return err
			}
		}
		return fn.scatterer.Add(batch.RecordBatch)
	})
}

func (fn *scatterBatches) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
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

func (fn *scatterBatches) do(ctx context.Context, work func() error) error {
	return errclass.Seal(fn.job.Do(ctx, nil, func(context.Context) error { return work() }))
}
