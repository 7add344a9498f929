package compactjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Job is what the workers know. Its methods are its steps.
type Job struct {
	engine.Config
	// Table has the schema, and no fragment.
	Table       lance.Excerpt
	FileVersion lancefile.Version
	ForceCopy   bool `json:",omitempty"`
	// Fragments counts the new ones, and Remaps makes each new segment.
	Fragments int
	Remaps    []indexjob.Build
}

// Piece is a finished task. Its bytes are at the start of Source, which is an old
// data file if they are Copied.
type Piece struct {
	Place
	lance.Piece
	Source          store.Source
	Copied, Resumed bool
}

// Written is a new fragment's data file, or a new segment.
type Written struct {
	// Number counts through the fragments, and then the segments.
	Number int
	Output workdir.Output

	Fragment        lance.NewFragment `json:",omitzero"`
	Copied, Resumed int64
	Segment         indexjob.Joined `json:",omitzero"`
}

// Position tells repeated attempts at an output from other outputs.
func (w Written) Position() int { return w.Number }

// Tasks returns the pieces to write.
func (j Job) Tasks(ctx context.Context, _ struct{}) ([]Task, error) {
	return engine.Load[Task](ctx, j.Config, tasksRecord)
}

func (j Job) rewriter(ctx context.Context, excerpt lance.Excerpt) (lance.Rewriter, error) {
	table, err := excerpt.Open(ctx, lance.WithAllocator(bufpool.Allocator))
	if err != nil {
		return lance.Rewriter{}, err
	}
	return table.Rewriter(j.FileVersion)
}

// Rewrite makes a piece of a task's rows.
func (j Job) Rewrite(ctx context.Context, task Task) ([]Piece, error) {
	rewriter, err := j.rewriter(ctx, task.Table)
	if err != nil {
		return nil, err
	}
	if task.Copy {
		fragment := task.Rows[0].Fragment
		if piece, source, ok, err := rewriter.Copy(ctx, fragment); ok || err != nil {
			progress.Add(ctx, stageRewrite, task.Size())
			return []Piece{{Place: task.Place, Piece: piece, Source: source, Copied: true}}, err
		} else if j.ForceCopy {
			return nil, fmt.Errorf("the file of fragment %d holds more than plain pages: use another compaction_mode than %s", fragment, forceCopy)
		}
	}
	piece, resumed, err := scratch.Once(ctx, j.Work.Dir, scratch.Fingerprint("piece", j.Work.Path.String(), j.Table.URI, rewriter.Fingerprint(task.Rows)), func() (Piece, []scratch.File, error) {
		return j.encode(ctx, rewriter, task)
	})
	if piece.Place, piece.Resumed = task.Place, resumed; resumed {
		// The paths have the storage options of the run that made them.
		for i, source := range append(slices.Clone(piece.Sidecars), piece.Source) {
			if source.Path, err = store.Parse(source.Path.String(), j.Table.StorageOptions); err != nil {
				return nil, err
			} else if i < len(piece.Sidecars) {
				piece.Sidecars[i] = source
			} else {
				piece.Source = source
			}
		}
		progress.Add(ctx, stageRewrite, task.Size())
	}
	if concat := j.concatOf(task.Place); concat != nil && err == nil && !task.BesideCopy {
		concat.Offer(ctx, task.Number, piece.Source)
	}
	return []Piece{piece}, err
}

// concatOf returns what lets the disk write a new file while its last pieces are made, or nil.
// It removes the sources that it is offered, so it must never be offered a table's file.
func (j Job) concatOf(p Place) *store.IncrementalConcat {
	return j.IncrementalConcat("data" + p.GroupKey())
}

// encode returns the piece with all its temporary files.
func (j Job) encode(ctx context.Context, rewriter lance.Rewriter, task Task) (piece Piece, files []scratch.File, err error) {
	var open []*scratch.Writer
	defer func() {
		for _, w := range open {
			w.Abort()
		}
	}()
	create := func() (lance.Pack, error) {
		w, err := j.Work.Create(ctx, "data")
		if err == nil {
			open = append(open, w)
		}
		return temporary{w, j.Work.Dir, &files}, err
	}
	pages, err := create()
	if err != nil {
		return piece, nil, err
	}
	to := lance.Destination{Pages: pages, NewPack: create, Wrote: func(rows int64) { progress.Add(ctx, stageRewrite, rows) }}
	if piece.Piece, err = rewriter.Encode(ctx, task.Rows, j.Limits.Share(), to); err != nil {
		return piece, nil, err
	} else if piece.Pages.Rows != task.Size() {
		return piece, nil, fmt.Errorf("%d rows were read from fragment %d on, and the manifest says %d", piece.Pages.Rows, task.Rows[0].Fragment, task.Size())
	}
	piece.Source, err = pages.Finish()
	return piece, files, err
}

// temporary is a file that joins a list when it is finished.
type temporary struct {
	*scratch.Writer
	dir   scratch.Dir
	files *[]scratch.File
}

func (t temporary) Finish() (store.Source, error) {
	file, err := t.Commit()
	*t.files = append(*t.files, file)
	return t.dir.Source(file), err
}

// Assemble joins the pieces of a new fragment into its data file.
func (j Job) Assemble(ctx context.Context, group []Piece) ([]Written, error) {
	group, err := engine.Complete(group, group[0].Count)
	if err != nil {
		return nil, err
	}
	rewriter, err := j.rewriter(ctx, j.Table)
	if err != nil {
		return nil, err
	}
	written := Written{Number: group[0].Fragment}
	pieces, sources := make([]lance.Piece, len(group)), make([]store.Source, len(group))
	for i, piece := range group {
		if pieces[i], sources[i] = piece.Piece, piece.Source; piece.Copied {
			written.Copied += piece.Pages.Rows
		}
		if piece.Resumed {
			written.Resumed += piece.Pages.Rows
		}
	}
	if written.Output, err = j.Work.NewDataFile(ctx); err != nil {
		return nil, err
	}
	written.Fragment, err = rewriter.Join(ctx, j.Work.Table.Join(string(written.Output)), pieces, sources, j.concatOf(group[0].Place))
	return []Written{written}, err
}
