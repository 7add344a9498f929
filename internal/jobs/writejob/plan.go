// Package writejob creates a table, appends to it or overwrites it, in steps that a
// runner can spread, repeat and resume.
//
// Each part of the input is encoded as pieces of data files. Once all sizes are known,
// neighbouring pieces are joined as bytes into fragments of the size that was asked for.
package writejob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/write"
)

const (
	stageWrite = "write"
	stageJoin  = "join"

	tasksRecord = "tasks"
	tableRecord = "table"

	// piecesPerFragment leaves a fragment at least three quarters full.
	piecesPerFragment = 4
	minPieceRows      = 1 << 14
	maxPieceBytes     = 1 << 30
)

// Modes returns the names of the modes.
func Modes() []string {
	return []string{string(write.Create), string(write.Append), string(write.Overwrite)}
}

// Job is what every step knows. Its methods are the steps, in this order: Tasks,
// Encode, Arrange, Join and Commit.
type Job struct {
	engine.Config
	// Mode is Create if there is no table. MayExist says that another was asked for.
	Mode                   write.Mode
	MayExist, StableRowIDs bool
	Target                 Target
	// Piece and Fragment are the largest of each.
	Piece, Fragment Size
	TaskCount       int
	// InputID changes whenever the input does.
	InputID  string
	Warnings []string
}

// Plan is a write whose columns and tasks are fixed.
type Plan struct {
	engine.Plan[Job, write.Summary]
	request *request
	input   *input.Input
}

// PlanFiles plans a write of files on the newest version, which may be 0.
func PlanFiles(ctx context.Context, table *lance.Table, from columns.Input, options write.Options, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, options)
	if err != nil {
		return nil, err
	}
	if from.StorageOptions == nil {
		from.StorageOptions = table.StorageOptions()
	}
	in, err := input.Open(ctx, from.URI, input.Options{
		Selection: input.Selection{Columns: options.Columns}, Storage: from.StorageOptions, Limits: engine.LimitsOf(how).Resolve(),
		Text:   input.TextOptions{Delimiter: from.Delimiter, Decimal: from.Decimal, DateOrder: from.DateOrder, Encoding: from.Encoding, Multiline: from.Multiline},
		TypeOf: r.typeOf, Stated: func(name string) bool { return r.stated(name) != nil }, KeepDictionaries: true,
	})
	if errors.Is(err, input.ErrEmpty) && r.mode == write.Append && options.AllowEmpty {
		in, err = &input.Input{Schema: r.table.Schema()}, nil
	}
	if errors.Is(err, input.ErrEmpty) && r.mode == write.Append {
		return nil, fmt.Errorf("%w; if that is no fault, pass --allow_empty", err)
	} else if err != nil {
		return nil, err
	}
	for _, note := range in.Notes {
		engine.Notef(how, "%s", note)
	}
	return r.plan(in, scratch.Fingerprint(in.Tasks), how, from.URI)
}

// PlanRows plans a write of batches that the caller hands to [Job.NewEncoder]. Nobody
// can tell whether they are the same as last time, so it never resumes.
func PlanRows(ctx context.Context, table *lance.Table, schema *arrow.Schema, options write.Options, how job.Options) (*Plan, error) {
	r, err := newRequest(ctx, table, options)
	if err != nil {
		return nil, err
	}
	r.storing.KeepSettings = true
	selected, err := input.Selection{Columns: options.Columns}.Project(schema)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return r.plan(&input.Input{Schema: arrow.NewSchema(selected.Fields(), new(schema.Metadata()))}, uuid.NewString(), how)
}

func newRequest(ctx context.Context, table *lance.Table, options write.Options) (r *request, err error) {
	options.Mode, options.MaxRowsPerFile = cmp.Or(options.Mode, write.Create), cmp.Or(options.MaxRowsPerFile, 1<<20)
	switch {
	case !slices.Contains(Modes(), string(options.Mode)):
		return nil, errclass.Usagef("unknown mode %q: the modes are create, append and overwrite", options.Mode)
	case options.MaxRowsPerFile < 1 || options.MaxRowsPerFile > math.MaxUint32 || options.MaxBytesPerFile < 0:
		return nil, errclass.Usagef("a file must have from 1 to %d rows, and a positive size", uint32(math.MaxUint32))
	}
	if err := table.CheckOpen(); err != nil {
		return nil, err
	}
	if table, err = table.Latest(ctx); err != nil {
		return nil, err
	}
	r = &request{Options: options, table: table, mode: options.Mode, storing: input.Storing{KeepDictionary: true}}
	r.storing.Version = lancefile.Version(cmp.Or(options.DataStorageVersion, table.FileVersion()))
	if table.Version() == 0 {
		r.mode = write.Create
	} else if err := r.checkExisting(); err != nil {
		return nil, err
	}
	if r.storing.Version == lancefile.Legacy && options.DataStorageVersion == "" {
		return nil, fmt.Errorf("table %s has legacy (0.1) files, which cannot be written: only an overwrite with --data_storage_version can replace them", table.URI())
	}
	return r, cmp.Or(errclass.Mark(r.storing.Version.CheckWritable(), errclass.ErrUsage), table.CheckWritable())
}

func (r *request) checkExisting() error {
	switch t := r.table; {
	case r.mode == write.Create:
		return errclass.Mark(fmt.Errorf("table %s exists already: choose --mode append or --mode overwrite", t.URI()), fs.ErrExist)
	case r.EnableStableRowIDs && !t.HasStableRowIDs():
		return fmt.Errorf("table %s has no stable row ids, and only a new table can get them", t.URI())
	case r.mode == write.Overwrite:
		return t.CheckOverwritable()
	case string(r.storing.Version) != t.FileVersion():
		return fmt.Errorf("table %s has file version %s, which an append keeps", t.URI(), t.FileVersion())
	case len(r.Types) > 0:
		return errclass.Usagef("an append keeps the types of the table's columns, so none can be stated")
	}
	return nil
}

func (r *request) plan(in *input.Input, inputID string, how job.Options, paths ...string) (p *Plan, err error) {
	p = &Plan{request: r, input: in, Plan: engine.Plan[Job, write.Summary]{
		Options: how, Paths: paths, Table: r.table, Identity: scratch.Fingerprint("write", paths),
		Stages: []progress.Stage{{Name: stageWrite, Total: in.Rows}, {Name: stageJoin, Total: in.Rows}},
		Recovered: func(version uint64) write.Summary {
			return write.Summary{Mode: r.mode, Committed: true, Version: version, Warnings: []string{"the rows were committed, but the job's figures were lost"}}
		},
	}}
	j := &p.Steps
	*j = Job{Mode: r.mode, MayExist: r.Mode != write.Create, StableRowIDs: r.EnableStableRowIDs, TaskCount: len(in.Tasks), InputID: inputID}
	j.About = "table " + r.table.URI()
	if j.Target, j.Warnings, err = r.target(in.Schema); err != nil {
		return nil, err
	}
	c, err := j.Target.newConverter()
	if err == nil {
		err = cmp.Or(r.table.CheckBlobsWritable(c.layout.Schema), c.rehearse(in.Schema))
	}
	if err != nil {
		return nil, err
	}
	j.Fragment = Size{r.MaxRowsPerFile, cmp.Or(r.MaxBytesPerFile, 90<<30)}
	j.Piece = Size{max((j.Fragment.Rows+piecesPerFragment-1)/piecesPerFragment, min(j.Fragment.Rows, minPieceRows)), min(j.Fragment.Bytes/piecesPerFragment+1, maxPieceBytes)}
	tasks := make([]Task, len(in.Tasks))
	for i := range tasks {
		tasks[i] = Task{i, in.Rows / int64(len(tasks)), in.Tasks[i]}
	}
	snapshot, err := r.table.Snapshot()
	p.Records = map[string]any{tasksRecord: tasks, tableRecord: snapshot}
	return p, err
}
