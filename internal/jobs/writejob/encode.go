package writejob

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// Task is a part of the input. Rows is an estimate.
type Task struct {
	Number int
	Rows   int64
	Input  input.Task
}

// Size returns the task's rows.
func (t Task) Size() int64 { return t.Rows }

// Piece is some rows as pages in a temporary file.
type Piece struct {
	Pages writer.Piece
	File  scratch.File
}

// Part is the pieces of a task, or of one bundle of a user's pipeline.
type Part struct {
	// Number is negative for a bundle, since nobody can count those ahead.
	Number  int
	Pieces  []Piece
	Resumed bool
}

// Position tells repeated attempts at a task from other tasks.
func (p Part) Position() int { return p.Number }

// Tasks returns the parts of the input.
func (j Job) Tasks(ctx context.Context, _ struct{}) ([]Task, error) {
	return engine.Load[Task](ctx, j.Config, tasksRecord)
}

// Encode makes pieces of a task's rows.
func (j Job) Encode(ctx context.Context, task Task) ([]Part, error) {
	part, resumed, err := scratch.Once(ctx, j.Work.Dir, scratch.Fingerprint(j.Target, j.Piece, task.Input), func() (part Part, files []scratch.File, _ error) {
		e, err := j.NewEncoder(ctx)
		if err != nil {
			return part, nil, err
		}
		defer e.Abort()
		if err := task.Input.Read(ctx, e.input, j.Limits.Share()/2, func(arrays []arrow.Array) error {
			progress.Add(ctx, stageWrite, int64(arrays[0].Len()))
			return e.add(arrays)
		}); err != nil {
			return part, nil, err
		}
		part, err = e.Close()
		for _, piece := range part.Pieces {
			files = append(files, piece.File)
		}
		return part, files, err
	})
	if part.Number, part.Resumed = task.Number, resumed; resumed {
		progress.Add(ctx, stageWrite, sizeOf(part.Pieces).Rows)
	}
	return []Part{part}, err
}

// Encoder cuts rows into pieces. It is not safe for concurrent use.
type Encoder struct {
	*converter
	job    Job
	create func() (*scratch.Writer, error)
	pieces []Piece

	// The piece being written, if any.
	out   *scratch.Writer
	pages datafile.PieceWriter
	size  Size
}

// NewEncoder returns one that writes under ctx.
func (j Job) NewEncoder(ctx context.Context) (*Encoder, error) {
	c, err := j.Target.newConverter()
	return &Encoder{converter: c, job: j, create: func() (*scratch.Writer, error) { return j.Work.Create(ctx, "data") }}, err
}

// Columns returns those that a batch must have, with the table's types.
func (e *Encoder) Columns() []arrow.Field { return e.input.Fields() }

// Add takes a batch that has the columns to write.
func (e *Encoder) Add(batch arrow.RecordBatch) error {
	return input.Pick(batch, e.input, e.add)
}

func (e *Encoder) add(arrays []arrow.Array) error {
	batch, err := e.convert(arrays)
	if err != nil {
		return err
	}
	defer batch.Release()
	for done := int64(0); done < batch.NumRows() && err == nil; {
		if e.out == nil {
			if err := e.start(); err != nil {
				return err
			}
		}
		rows := min(batch.NumRows()-done, e.job.Piece.Rows-e.size.Rows)
		slice := batch.NewSlice(done, done+rows)
		err = e.pages.Write(slice)
		slice.Release()
		if done, e.size.Rows = done+rows, e.size.Rows+rows; err == nil && (e.size.Rows == e.job.Piece.Rows || e.size.Bytes >= e.job.Piece.Bytes) {
			err = e.finish()
		}
	}
	return err
}

func (e *Encoder) start() (err error) {
	out, err := e.create()
	if err != nil {
		return err
	}
	e.out, e.size = out, Size{}
	// Pages are what a piece is measured in.
	memory := min(e.job.Limits.Share()/4, 128<<20, max(e.job.Piece.Bytes, 1<<20))
	e.pages, err = e.layout.NewPieceWriter(datafile.Counting(out, &e.size.Bytes), memory)
	return err
}

func (e *Encoder) finish() (err error) {
	var piece Piece
	if piece.Pages, err = e.pages.ClosePiece(); err != nil {
		return err
	}
	if piece.File, err = e.out.Commit(); err == nil {
		e.pieces, e.out = append(e.pieces, piece), nil
	}
	return err
}

// Close stores the last rows, and describes them all.
func (e *Encoder) Close() (_ Part, err error) {
	if e.out != nil {
		err = e.finish()
	}
	return Part{Number: -1, Pieces: e.pieces}, err
}

// Abort drops a piece that is not finished.
func (e *Encoder) Abort() {
	if e.out != nil {
		e.out.Abort()
	}
}
