package indexjob

import (
	"context"
	"fmt"
	"strconv"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Build is a job that makes segments. Its methods are its steps, in this order:
// SampleTasks, Sample and Train if it Trains; then Tasks, Part, Divide, Merge,
// Join and Commit, or StoreModel instead if it has a ModelOutput.
type Build struct {
	Subject
	Segments    int
	Trains      bool
	ModelOutput string
	// Remap is set if the segment is part of a compaction.
	Remap *Remap `json:",omitempty"`
	// UpToDate says that there is nothing to write or commit.
	UpToDate bool
	// Threads is the submitter's idea of a worker's, which sizes the work.
	Threads int
}

// Task is the input of one part: table rows, a share of a segment, or nothing.
type Task struct {
	Place
	Expect Expect
	Block  *blocks.Block `json:",omitempty"`
	Slice  *Slice        `json:",omitempty"`
}

// Size returns the task's rows.
func (t Task) Size() int64 { return sizeOf(t.Block, t.Slice) }

// sizeOf is at least 1, since a task without rows must be claimed too.
func sizeOf(block *blocks.Block, slice *Slice) int64 {
	switch {
	case block != nil:
		return max(block.PhysicalRows, 1)
	case slice != nil:
		return max(slice.rows(), 1)
	}
	return 1
}

// Expect is the live rows that a segment's parts must account for.
type Expect struct {
	Scanned, Imported int64
}

// Built is a finished part.
type Built struct {
	Place
	Expect   Expect
	Part     indexkind.Part
	Imported bool
	Resumed  bool
}

// env also gives the model, once it is trained.
func (b Build) env(ctx context.Context) (indexkind.Kind, indexkind.Env, error) {
	kind, env, err := b.Subject.env(ctx)
	if err != nil || !b.Trains {
		return kind, env, err
	}
	var model scratch.File
	err = b.Work.Load(ctx, modelRecord, &model)
	env.ModelPath, env.ModelID = b.Work.Locate(model), strconv.FormatUint(model.Sum, 16)
	return kind, env, err
}

// once does a step's work, unless an earlier run did it on the same inputs.
func (b Build) once(
	ctx context.Context, env indexkind.Env, work func() (indexkind.Part, error), inputs ...any,
) (part indexkind.Part, resumed bool, err error) {
	return scratch.Once(ctx, b.Work.Dir, b.fingerprint(env, inputs...), func() (indexkind.Part, []scratch.File, error) {
		part, err := work()
		return part, part.Files, err
	})
}

func (b Build) fingerprint(env indexkind.Env, inputs ...any) string {
	spec := env.Spec
	// These change nothing in what is written; the model counts by its id.
	spec.ModelPath = store.Path{}
	kind, _ := registry.Named(b.Kind) // which env has checked
	for _, param := range indexkind.Describe(kind) {
		if param.Tuning {
			spec.Settings = spec.Settings.WithText(param.Name, "")
		}
	}
	return scratch.Fingerprint(b.Kind, b.FieldID, env.Type.String(), spec, inputs)
}

// Tasks returns the job's tasks.
func (b Build) Tasks(ctx context.Context, _ struct{}) ([]Task, error) {
	return engine.Load[Task](ctx, b.Config, tasksRecord)
}

// Part reads a task's claimed rows and writes them to the work folder as a part.
// A share of a segment is not split: whoever has its first row imports it.
func (b Build) Part(ctx context.Context, task Task, claim lance.Claim) ([]Built, error) {
	kind, env, err := b.env(ctx)
	if err != nil {
		return nil, err
	}
	built := Built{Place: task.Place, Expect: task.Expect, Imported: task.Slice != nil}
	switch {
	case task.Block != nil:
		built.Part, built.Resumed, err = b.buildPart(ctx, kind, env, *task.Block, claim)
	case task.Slice != nil && claim.Start == 0:
		claim.To(task.Size())
		built.Part, built.Resumed, err = b.importPart(ctx, kind, env, *task.Slice)
	}
	if built.Span = engine.Claimed(claim, task.Size()); built.Resumed || built.Imported {
		progress.Add(ctx, stageRead, accounted(built.Part))
	}
	return []Built{built}, err
}

// buildPart keeps a checkpoint only of a whole block, since the next run's are split elsewhere.
func (b Build) buildPart(
	ctx context.Context, kind indexkind.Kind, env indexkind.Env, block blocks.Block, claim lance.Claim,
) (part indexkind.Part, resumed bool, _ error) {
	table, err := block.Open(ctx)
	if err != nil {
		return part, false, err
	}
	content, err := block.Fingerprint(ctx, table, b.FieldID)
	if err != nil {
		return part, false, err
	}
	idColumn := lance.RowAddress
	if table.HasStableRowIDs() && kind.Traits().StoresRowIDs(env.IndexVersion) {
		idColumn = lance.RowID
	}
	fingerprint := b.fingerprint(env, "part", content, idColumn)
	claimsAll := func() bool { return claim.Start == 0 && claim.To(block.PhysicalRows) == block.PhysicalRows }
	if old, ok := scratch.Recall[indexkind.Part](ctx, b.Work.Dir, fingerprint); ok && claimsAll() {
		return old, true, nil
	}
	read, err := b.scan(ctx, block, claim, table, idColumn, stageRead, func(rows indexkind.Rows) (err error) {
		part, err = kind.Build(ctx, env, rows)
		part = withRows(kind, env, part)
		return err
	})
	if err == nil && accounted(part) != read {
		err = fmt.Errorf("%s: %d rows were read and %d indexed", block, read, accounted(part))
	}
	if err == nil && claimsAll() {
		err = b.Work.Remember(ctx, fingerprint, part, part.Files)
	}
	return part, false, err
}

func (b Build) importPart(ctx context.Context, kind indexkind.Kind, env indexkind.Env, slice Slice) (indexkind.Part, bool, error) {
	compaction, inputs, err := b.importInputs(ctx, slice)
	if err != nil {
		return indexkind.Part{}, false, err
	}
	return b.once(ctx, env, func() (indexkind.Part, error) {
		stored, err := b.stored(ctx, kind, slice.Segment)
		if err != nil {
			return indexkind.Part{}, err
		}
		stored.Compaction = compaction
		part, err := kind.Import(ctx, env, stored, slice.Share)
		if err != nil {
			return part, fmt.Errorf("segment %s: %w", stored.UUID, err)
		}
		return withRows(kind, env, part), nil
	}, inputs...)
}

func withRows(kind indexkind.Kind, env indexkind.Env, part indexkind.Part) indexkind.Part {
	if kind.Traits().OneEntryPerRow(env.Type) {
		part.Rows = part.Entries
	}
	return part
}

// accounted returns the rows that a part indexed or knowingly left out.
func accounted(part indexkind.Part) int64 {
	rows := part.Rows
	for _, skipped := range part.Skipped {
		rows += skipped
	}
	return rows
}
