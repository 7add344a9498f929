package columnjob

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/fileio/datafile"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
)

// FillTask is a block, with the runs that hold its rows' values.
type FillTask struct {
	Number int
	Block  blocks.Block
	// Moved has the fragments whose deleted rows may live on elsewhere.
	Moved []uint32 `json:",omitempty"`
	Runs  scratch.File
}

// Size returns the block's rows.
func (t FillTask) Size() int64 { return t.Block.PhysicalRows }

// Piece is a stretch's share of its fragment's new file.
type Piece struct {
	colwriter.Stretch
	FragmentRows int64
	// Matched counts the values written, and Dead those that were for deleted rows.
	Matched, Dead int64
	Resumed       bool
	// A piece without a match is not written, as its fragment may need no file. It
	// has Table instead, so that it can be written later.
	File  scratch.File
	Pages writer.Piece
	Table *lance.Excerpt `json:",omitempty"`
	// Rows has the offsets of the matches, as a portable Roaring bitmap.
	Rows []byte `json:",omitempty"`
}

// GroupKey groups pieces by fragment.
func (p Piece) GroupKey() string { return strconv.FormatUint(uint64(p.Fragment), 10) }

// Blocks returns the blocks to fill.
func (j Job) Blocks(ctx context.Context, all []Spilled) ([]FillTask, error) {
	runs, total, err := j.collect(ctx, all, cmp.Or(j.Count.Partitions, j.Count.Tasks))
	if err != nil {
		return nil, err
	}
	if total.Records == 0 {
		return nil, j.errNoMatch(total.Read)
	}
	var tasks []FillTask
	if err := j.Work.Load(ctx, blocksRecord, &tasks); err != nil {
		return nil, err
	}
	for i := range tasks {
		tasks[i].Runs = runs
	}
	counted := rowCounts{InputRows: total.Read, Joined: total.Matched, Routed: total.Records, Input: cmp.Or(total.Input, runs)}
	return tasks, j.Work.Save(ctx, countsRecord, counted)
}

func (j Job) errNoMatch(rows int64) error {
	if rows == 0 && j.Count.Tasks > 0 {
		return errors.New("the input has no rows; if that is no fault, pass --allow_empty")
	}
	return fmt.Errorf("none of the input's %d rows matches a row of the table, so nothing was changed: compare its %q with the table's %q",
		rows, strings.Join(j.Plan.RightOn, ","), strings.Join(j.Plan.On, ","))
}

// Fill writes a block's values in the order of its rows.
func (j Job) Fill(ctx context.Context, task FillTask) (_ []Piece, err error) {
	f := &blockFiller{job: j, task: task}
	if f.target, err = j.Plan.Open(); err != nil {
		return nil, err
	}
	if f.table, err = task.Block.Table.Open(ctx); err != nil {
		return nil, err
	}
	read := j.Plan.Basis
	if j.Plan.Update {
		read = slices.Concat(read, f.target.Stored.StoredIDs(j.Plan.Version))
	}
	content, err := contentOf(ctx, f.table, task.Block, read)
	if err != nil {
		return nil, err
	}
	pieces, reused, err := once(ctx, j, func() ([]Piece, []scratch.File, error) {
		defer f.abort()
		err := f.fill(ctx)
		return f.pieces, f.files, err
	}, "pieces with rows", j.InputID, content, task.Moved)
	for i := range pieces {
		if pieces[i].Resumed = reused; pieces[i].Matched == 0 && pieces[i].End-pieces[i].Start < pieces[i].FragmentRows {
			pieces[i].Table = &task.Block.Table
		}
	}
	progress.Add(ctx, stageWrite, task.Block.PhysicalRows)
	return pieces, err
}

// blockFiller takes a block's values in order of position.
type blockFiller struct {
	job    Job
	task   FillTask
	target *colwriter.Target
	table  *lance.Table
	pieces []Piece
	files  []scratch.File
	// bases has the position of each piece's first row, and then the block's size.
	bases []int64

	// The piece at hand, its fragment's deleted rows, and its writer once it has a match.
	at      int
	deleted *roaring.Bitmap
	out     *pieceWriter
}

func (f *blockFiller) fill(ctx context.Context) error {
	f.bases, f.at = []int64{0}, -1
	for i, s := range stretchesOf(f.table, f.task.Block) {
		fragment, _ := f.table.Fragment(s.Fragment)
		f.pieces, f.bases = append(f.pieces, Piece{Stretch: s, FragmentRows: fragment.PhysicalRows}), append(f.bases, f.bases[i]+s.End-s.Start)
	}
	runs, err := f.job.loadRuns(ctx, f.task.Runs)
	if err != nil {
		return err
	}
	bucket, err := shuffle.Open(ctx, f.job.Work.Dir, runs.Input, f.task.Number, f.job.Count.Blocks, f.task.Block.PhysicalRows)
	if err != nil {
		return err
	}
	memory := min(f.job.Limits.Share()/2, maxLoad)
	cost := func(b shuffle.Bucket) int64 { return b.Bytes + 4*(b.High-b.Low) }
	err = shuffle.Fit(ctx, []shuffle.Bucket{bucket}, memory, cost, func(parts []shuffle.Bucket) error {
		if parts[0].Count == 0 {
			return nil
		}
		return parts[0].Load(ctx, memory, func(records []byte) error { return f.place(ctx, parts[0], records) })
	})
	if err != nil {
		return err
	}
	return f.finishPiece()
}

// place sorts records by position, which needs no comparing.
func (f *blockFiller) place(ctx context.Context, part shuffle.Bucket, records []byte) error {
	starts := make([]uint32, part.High-part.Low) // plus 1
	for rest := records; len(rest) > 0; {
		position, _, after := shuffle.Next(rest)
		start := &starts[int64(position)-part.Low]
		if *start != 0 {
			return f.target.Duplicate(binary.LittleEndian.AppendUint64(nil, f.addressOf(int64(position))))
		}
		*start, rest = uint32(len(records)-len(rest)+1), after
	}
	for i, start := range starts {
		if start == 0 {
			continue
		}
		_, values, _ := shuffle.Next(records[start-1:])
		if err := f.set(ctx, part.Low+int64(i), values); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (f *blockFiller) pieceOf(position int64) int {
	return sort.Search(len(f.pieces), func(i int) bool { return f.bases[i+1] > position })
}

func (f *blockFiller) addressOf(position int64) uint64 {
	at := f.pieceOf(position)
	return rowids.Address(f.pieces[at].Fragment, uint32(f.pieces[at].Start+position-f.bases[at]))
}

func (f *blockFiller) set(ctx context.Context, position int64, values []byte) (err error) {
	if position >= f.bases[f.at+1] {
		if err := f.finishPiece(); err != nil {
			return err
		}
		f.at = f.pieceOf(position)
		if f.deleted, err = f.table.DeletedRows(ctx, f.pieces[f.at].Fragment); err != nil {
			return err
		}
	}
	piece := &f.pieces[f.at]
	offset := piece.Start + position - f.bases[f.at]
	if !f.deleted.IsEmpty() && f.deleted.Contains(uint32(offset)) {
		if piece.Dead++; slices.Contains(f.task.Moved, piece.Fragment) {
			return errMoved(f.addressOf(position))
		}
		return nil
	}
	if f.out == nil {
		if f.out, err = f.job.newPieceWriter(ctx, f.target, f.table, piece.Stretch); err != nil {
			return err
		}
	}
	piece.Matched++
	return f.out.Set(offset, values)
}

func (f *blockFiller) finishPiece() error {
	if f.out == nil {
		return nil
	}
	defer f.abort()
	err := f.out.finish(&f.pieces[f.at])
	f.files = append(f.files, f.pieces[f.at].File)
	return err
}

func (f *blockFiller) abort() {
	if f.out != nil {
		f.out.abort()
		f.out = nil
	}
}

// pieceWriter writes a piece to a scratch file.
type pieceWriter struct {
	*colwriter.Filler
	pages datafile.PieceWriter
	file  *scratch.Writer
}

func (j Job) newPieceWriter(ctx context.Context, target *colwriter.Target, table *lance.Table, s colwriter.Stretch) (*pieceWriter, error) {
	file, err := j.Work.Create(ctx, "piece")
	if err != nil {
		return nil, err
	}
	w := &pieceWriter{file: file}
	if w.pages, err = target.Layout().NewPieceWriter(file, j.Limits.Share()/8); err == nil {
		w.Filler, err = target.NewFiller(ctx, table, s, w.pages.Write, j.Limits.Share()/2)
	}
	if err != nil {
		file.Abort()
		return nil, err
	}
	return w, nil
}

func (w *pieceWriter) finish(piece *Piece) (err error) {
	if err := w.Finish(); err != nil {
		return err
	}
	if piece.Rows, err = w.Rows().ToBytes(); err != nil {
		return err
	}
	if piece.Pages, err = w.pages.ClosePiece(); err != nil {
		return err
	}
	piece.File, err = w.file.Commit()
	return err
}

// abort also frees a writer that has finished.
func (w *pieceWriter) abort() {
	w.Release()
	w.file.Abort()
}
