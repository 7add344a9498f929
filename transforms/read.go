package transforms

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/dofn"
	"github.com/lancebeam/lancebeam/internal/fileio/rowstruct"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/query/filtered"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

func init() {
	beam.RegisterCoder(reflect.TypeFor[Batch](), encodeBatch, decodeBatch)
	register.DoFn3x1[context.Context, []byte, func(string, []byte), error](&planSplits{})
	register.DoFn5x1[context.Context, *sdf.LockRTracker, string, []byte, func(Batch), error](&readBatches{})
	register.DoFn5x1[context.Context, *sdf.LockRTracker, string, []byte, func(beam.X), error](&readStructs{})
	register.Emitter1[Batch]()
	register.Emitter1[beam.X]()
}

// Batch is rows of a table as an element of a PCollection. It has a coder, so it
// survives a shuffle. The garbage collector owns its memory: do not release it.
type Batch struct {
	arrow.RecordBatch
}

// JSONAsText returns the batch with its JSON columns as text, in Arrow's JSON
// extension type. [Read] gives them in Lance's binary form.
func (b Batch) JSONAsText() (Batch, error) {
	text, err := jsonb.Convert(b.RecordBatch, jsonb.TextSchema(b.Schema()), memory.NewGoAllocator())
	return Batch{text}, err
}

// Read returns a PCollection<[Batch]> of the rows and columns that the options
// choose, at the table's version. It checks the options at once. The pipeline
// plans the splits, and a runner can hand the unread rows of one to an idle worker.
func Read(s beam.Scope, table *lanceio.Table, options splits.Options) (beam.PCollection, error) {
	if _, err := splits.Schema(context.Background(), table, options); err != nil {
		return beam.PCollection{}, err
	}
	s = s.Scope("lancebeam.Read")
	return beam.ParDo(s, &readBatches{}, spreadSplits(s, table, options)), nil
}

// ReadAs is [Read] for a PCollection<T>. T is a struct that is registered with
// beam.RegisterType, and whose fields take the place of options.Columns.
//
// A field is filled from the column that its `lance:"name"` tag names, or else
// from the column of its own name in any letter case. `lance:"-"` skips it. A
// field that may meet a null must be a pointer or a slice. A JSON column gives its
// text to a string or a [json.RawMessage], and Lance's binary form to a []byte.
func ReadAs[T any](s beam.Scope, table *lanceio.Table, options splits.Options) (beam.PCollection, error) {
	if err := (*lance.Table)(table).CheckOpen(); err != nil {
		return beam.PCollection{}, err
	}
	if len(options.Columns) > 0 {
		return beam.PCollection{}, errors.New("ReadAs takes its columns from the struct, so leave Columns empty")
	}
	t := reflect.TypeFor[T]()
	var err error
	if options.Columns, _, err = rowstruct.Columns(t, table.Schema().Fields()); err != nil {
		return beam.PCollection{}, err
	}
	schema, err := splits.Schema(context.Background(), table, options)
	if err == nil {
		_, err = rowstruct.NewDecoder(t, schema.Fields())
	}
	if err != nil {
		return beam.PCollection{}, err
	}
	s = s.Scope("lancebeam.Read")
	return beam.ParDo(s, &readStructs{Type: beam.EncodedType{T: t}}, spreadSplits(s, table, options), beam.TypeDefinition{Var: beam.XType, T: t}), nil
}

func spreadSplits(s beam.Scope, table *lanceio.Table, options splits.Options) beam.PCollection {
	plan := &planSplits{Table: table.URI(), Version: table.Version(), StorageOptions: (*lance.Table)(table).StorageOptions(), Options: options}
	return beam.Reshuffle(s, beam.ParDo(s, plan, beam.Impulse(s)))
}

type planSplits struct {
	Table          string
	Version        uint64
	StorageOptions map[string]string
	Options        splits.Options
}

func (fn *planSplits) ProcessElement(ctx context.Context, _ []byte, emit func(string, []byte)) error {
	return errclass.Seal(fn.plan(ctx, emit))
}

func (fn *planSplits) plan(ctx context.Context, emit func(string, []byte)) error {
	table, err := lanceio.Open(ctx, fn.Table, lanceio.WithVersion(fn.Version), lanceio.WithStorageOptions(fn.StorageOptions))
	if err != nil {
		return err
	}
	plan, err := splits.Plan(ctx, table, fn.Options)
	if err != nil {
		return err
	}
	for _, split := range plan.Splits {
		encoded, err := json.Marshal(split)
		if err != nil {
			return err
		}
		emit(dofn.SizeKey(split.Rows), encoded)
	}
	return nil
}

// readSplit reads the rows of a split that it can claim.
func readSplit(ctx context.Context, tracker *sdf.LockRTracker, encoded []byte, options splits.ReadOptions, visit func(arrow.RecordBatch) error) (err error) {
	defer func() { err = errclass.Seal(err) }()
	var split splits.Split
	claim, ok := dofn.Claim(tracker)
	if err := json.Unmarshal(encoded, &split); err != nil || !ok {
		return err
	}
	table, err := split.Open(ctx, options)
	if err != nil {
		return err
	}
	request := filtered.Request{Columns: split.Columns, Claim: claim}
	for _, scan := range split.Scans {
		for _, fragment := range scan.Fragments {
			ranges, err := fragment.RowRanges()
			if err != nil {
				return err
			}
			request.Add(scan.Filter, lance.FragmentRows{Fragment: fragment.ID, Ranges: ranges})
		}
	}
	batches, err := filtered.Read(ctx, (*lance.Table)(table), request)
	if err != nil {
		return err
	}
	return filtered.Each(batches, visit)
}

type readBatches struct{ dofn.Splittable }

func (*readBatches) ProcessElement(ctx context.Context, tracker *sdf.LockRTracker, _ string, split []byte, emit func(Batch)) error {
	return readSplit(ctx, tracker, split, splits.ReadOptions{Allocator: memory.NewGoAllocator()}, func(batch arrow.RecordBatch) error {
		batch.Retain() // for good, since Beam does not say when it has done with an element
		emit(Batch{batch})
		return nil
	})
}

type readStructs struct {
	dofn.Splittable
	Type beam.EncodedType
}

func (fn *readStructs) ProcessElement(ctx context.Context, tracker *sdf.LockRTracker, _ string, split []byte, emit func(beam.X)) error {
	return readSplit(ctx, tracker, split, splits.ReadOptions{}, func(batch arrow.RecordBatch) error {
		decoder, err := rowstruct.NewDecoder(fn.Type.T, batch.Schema().Fields())
		for i := 0; i < int(batch.NumRows()) && err == nil; i++ {
			row := reflect.New(fn.Type.T).Elem()
			if err = decoder.Decode(row, batch.Column, i); err == nil {
				emit(row.Interface())
			}
		}
		return err
	})
}

func encodeBatch(b Batch) ([]byte, error) {
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(b.Schema()))
	err := errors.Join(w.Write(b.RecordBatch), w.Close())
	return out.Bytes(), err
}

func decodeBatch(data []byte) (Batch, error) {
	r, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return Batch{}, err
	}
	batch, err := r.Read()
	return Batch{batch}, err
}
