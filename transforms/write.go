package transforms

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/fileio/rowstruct"
	"github.com/lancebeam/lancebeam/internal/jobs/writejob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/write"
)

// structBatchBytes keeps a batch of structs in the processor's cache on its way to the file.
const structBatchBytes = 512 << 10

func init() {
	register.DoFn3x1[context.Context, beam.X, func(string, []byte), error](&encodeElements{})
}

// LoadJob is a prepared job that writes files to a table. It can run once.
type LoadJob struct {
	prepared[writejob.Job, write.Summary]
}

// PrepareLoad prepares a job that writes an input to a table, which may come from
// [lanceio.OpenOrNew]. The result goes on its newest version.
func PrepareLoad(ctx context.Context, table *lanceio.Table, input columns.Input, options write.Options, how job.Options) (*LoadJob, error) {
	plan, err := writejob.PlanFiles(ctx, (*lance.Table)(table), input, options, how)
	j := new(LoadJob)
	return orNil(j, j.start(ctx, plan, err, graph.Load))
}

// WriteJob is a [Write] that is part of a pipeline.
type WriteJob struct {
	// Result is a PCollection<string> that gets the summary as JSON after the commit.
	Result beam.PCollection

	job prepared[writejob.Job, write.Summary]
}

// Finish ends the job, given the error that running its pipeline returned. Do not
// call it for a detached job.
func (j *WriteJob) Finish(ctx context.Context, runErr error) (write.Summary, error) {
	return j.job.Finish(ctx, runErr)
}

// Write adds a sink to a pipeline, which writes a bounded PCollection in the global
// window to a table in one commit. The table may come from [lanceio.OpenOrNew]. The
// columns are checked at once. The rows go to temporary files and not through a
// shuffle, and keep no order. A bundle that is retried counts once.
//
// The elements are [Batch]es of the given schema. Or schema is nil and they are
// structs, whose fields are matched with columns as by [ReadAs]. A nil pointer or
// slice is a null, an array a fixed-size list, and a [json.RawMessage] JSON. A new
// column of [time.Time] has microseconds.
func Write(
	ctx context.Context, s beam.Scope, table *lanceio.Table, rows beam.PCollection, schema *arrow.Schema, options write.Options, how job.Options,
) (_ *WriteJob, err error) {
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return nil, err
	} else if !rows.IsValid() || typex.IsKV(rows.Type()) || typex.IsCoGBK(rows.Type()) {
		return nil, errors.New("the rows must be a PCollection of batches or of structs")
	} else if rows.WindowingStrategy().Fn.Kind != window.GlobalWindows {
		return nil, errors.New("the rows must be in the global window, since they make one commit")
	}
	if t := rows.Type().Type(); (t == reflect.TypeFor[Batch]()) == (schema == nil) {
		return nil, errors.New("batches need their schema, and structs take none")
	} else if schema == nil {
		if schema, err = schemaOf(t, table, options); err != nil {
			return nil, err
		}
	}
	plan, err := writejob.PlanRows(ctx, (*lance.Table)(table), schema, options, how)
	j := new(WriteJob)
	if err := j.job.start(ctx, plan, err, nil); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(j.job.job.Steps)
	if err != nil {
		_, _ = j.Finish(ctx, err)
		return nil, err
	}
	s = s.Scope("lancebeam.Write")
	parts := dofn.Collection[writejob.Part]{PCollection: beam.ParDo(s, &encodeElements{Job: encoded, Columns: schema.NumFields()}, rows)}
	j.Result = graph.WriteParts(s, j.job.job.Steps, parts)
	return j, nil
}

func schemaOf(t reflect.Type, table *lanceio.Table, options write.Options) (*arrow.Schema, error) {
	var meantFor []arrow.Field
	if options.Mode == write.Append {
		meantFor = table.Schema().Fields()
	}
	for name, stated := range options.Types {
		meantFor = append(meantFor, arrow.Field{Name: name, Type: stated})
	}
	structs, err := rowstruct.NewEncoder(t, meantFor)
	if err != nil {
		return nil, err
	}
	return structs.Schema(), nil
}

// encodeElements emits one descriptor for all the rows of a bundle, so the runner
// keeps or drops them together.
type encodeElements struct {
	Job []byte
	// Columns is how many a batch must have.
	Columns int

	job     writejob.Job
	encoder *writejob.Encoder
	structs *rowstruct.Encoder
	// checked is when a batch last made sure that the run goes on, which takes a request on a cluster.
	checked time.Time
}

func (fn *encodeElements) Setup() error { return json.Unmarshal(fn.Job, &fn.job) }

func (fn *encodeElements) StartBundle(context.Context, func(string, []byte)) { fn.Teardown() }

// Teardown drops what a failed bundle left.
func (fn *encodeElements) Teardown() {
	if fn.encoder != nil {
		fn.encoder.Abort()
	}
	fn.encoder, fn.structs = nil, nil
}

func (fn *encodeElements) ProcessElement(ctx context.Context, element beam.X, _ func(string, []byte)) (err error) {
	if fn.encoder == nil {
		if fn.encoder, err = fn.job.NewEncoder(ctx); err != nil {
			return errclass.Seal(err)
		}
	}
	if batch, ok := element.(Batch); ok {
		return fn.add(ctx, batch.RecordBatch)
	}
	if fn.structs == nil {
		if fn.structs, err = rowstruct.NewEncoder(reflect.TypeOf(element), fn.encoder.Columns()); err != nil {
			return errclass.Seal(err)
		}
	}
	if err := fn.structs.Add(reflect.ValueOf(element)); err != nil || fn.structs.Size() < structBatchBytes {
		return errclass.Seal(err)
	}
	return fn.add(ctx, fn.structs.Batch())
}

func (fn *encodeElements) add(ctx context.Context, batch arrow.RecordBatch) error {
	if batch == nil || int(batch.NumCols()) != fn.Columns {
		return errclass.Seal(errors.New("a batch does not have the columns of the schema that was given"))
	}
	add := func() error { return fn.encoder.Add(batch) }
	if fn.job.Cluster && time.Since(fn.checked) < 5*time.Second {
		return errclass.Seal(panics.Catch(add))
	}
	fn.checked = time.Now()
	return errclass.Seal(fn.job.Do(ctx, nil, func(context.Context) error { return add() }))
}

func (fn *encodeElements) FinishBundle(ctx context.Context, emit func(string, []byte)) error {
	defer fn.Teardown()
	if fn.encoder == nil {
		return nil
	} else if fn.structs != nil {
		if err := fn.add(ctx, fn.structs.Batch()); err != nil {
			return err
		}
	}
	var encoded []byte
	err := fn.job.Do(ctx, nil, func(context.Context) error {
		part, err := fn.encoder.Close()
		if err == nil {
			encoded, err = json.Marshal(part)
		}
		return err
	})
	if err == nil {
		emit("", encoded)
	}
	return errclass.Seal(err)
}
