package columnjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Written is a fragment that is ready for the commit. Without a match it has no Output.
type Written struct {
	File                   lance.ColumnFile
	Output                 workdir.Output
	Matched, Dead, Resumed int64
	Rows                   matchedRows
}

// inlineRowBytes keeps what the commit gathers small, however the matches are spread.
const inlineRowBytes = 4 << 10

// matchedRows is the offsets of a fragment's matches, as a portable Roaring bitmap.
type matchedRows struct {
	Inline []byte       `json:",omitempty"`
	File   scratch.File `json:",omitzero"`
}

func (m matchedRows) load(ctx context.Context, j Job) (_ *roaring.Bitmap, err error) {
	if m.Inline == nil {
		if m.Inline, err = j.Work.ReadFile(ctx, m.File); err != nil {
			return nil, err
		}
	}
	return rowids.DecodeBitmap(m.Inline)
}

// Position tells repeated attempts at an element from other elements.
func (w Written) Position() int { return int(w.File.Fragment) }

// TableOutput returns what the commit must protect from clean-up.
func (w Written) TableOutput() workdir.Output { return w.Output }

// Assemble joins a fragment's pieces into its new data file.
func (j Job) Assemble(ctx context.Context, pieces []Piece) ([]Written, error) {
	slices.SortStableFunc(pieces, func(a, b Piece) int { return cmp.Compare(a.Start, b.Start) })
	pieces = slices.CompactFunc(pieces, func(a, b Piece) bool { return a.Start == b.Start })
	w := Written{File: lance.ColumnFile{Fragment: pieces[0].Fragment}}
	for _, p := range pieces {
		w.File.Rows, w.Matched, w.Dead = w.File.Rows+p.End-p.Start, w.Matched+p.Matched, w.Dead+p.Dead
		if p.Resumed {
			w.Resumed += p.Matched
		}
	}
	var err error
	if w.File.Rows != pieces[0].FragmentRows {
		err = fmt.Errorf("the runner delivered %d of its %d rows, so nothing is committed", w.File.Rows, pieces[0].FragmentRows)
	} else if w.Matched > 0 {
		err = j.writeFile(ctx, &w, pieces)
	}
	if err != nil {
		return nil, fmt.Errorf("fragment %d: %w", w.File.Fragment, err)
	}
	return []Written{w}, nil
}

func (j Job) writeFile(ctx context.Context, w *Written, pieces []Piece) error {
	target, err := j.Plan.Open()
	if err != nil {
		return err
	}
	var pages []writer.Piece
	var sources []store.Source
	for i := range pieces {
		p := &pieces[i]
		if p.Matched == 0 {
			if err := j.writeUnmatched(ctx, target, p); err != nil {
				return err
			}
		}
		pages, sources = append(pages, p.Pages), append(sources, j.Work.Source(p.File))
	}
	if err := j.noteRows(ctx, w, pieces); err != nil {
		return err
	}
	if w.Output, err = j.Work.NewDataFile(ctx); err != nil {
		return err
	}
	w.File.Name, w.File.FieldIDs = path.Base(string(w.Output)), target.Stored.StoredIDs(j.Plan.Version)
	w.File.Size, err = target.Layout().Join(ctx, j.Work.Table.Join(string(w.Output)), pages, sources, j.Limits.Share()/4)
	return err
}

func (j Job) writeUnmatched(ctx context.Context, target *colwriter.Target, p *Piece) error {
	table, err := p.Table.Open(ctx)
	if err != nil {
		return err
	}
	out, err := j.newPieceWriter(ctx, target, table, p.Stretch)
	if err != nil {
		return err
	}
	defer out.abort()
	return out.finish(p)
}

// noteRows records which rows of the fragment have a match.
func (j Job) noteRows(ctx context.Context, w *Written, pieces []Piece) error {
	all := roaring.New()
	for _, p := range pieces {
		rows, err := rowids.DecodeBitmap(p.Rows)
		if err != nil {
			return err
		}
		all.Or(rows)
	}
	data, err := all.ToBytes()
	if err != nil {
		return err
	}
	if j.Plan.Update && j.StableRowIDs {
		w.File.Changed = data
	}
	if len(data) <= inlineRowBytes {
		w.Rows.Inline = data
	} else {
		w.Rows.File, err = j.Work.WriteFile(ctx, "rowset", data)
	}
	return err
}

// Commit is the last step: it puts all files into the table in one transaction,
// and publishes the summary.
func (j Job) Commit(ctx context.Context, all []Written) ([]columns.Summary, error) {
	all, err := engine.Complete(all, j.Count.Fragments)
	if err != nil {
		return nil, err
	}
	target, err := j.Plan.Open()
	if err != nil {
		return nil, err
	}
	var snapshot lance.Snapshot
	var counted rowCounts
	summary := j.describe(target)
	done, err := engine.Commit(ctx, j.Config, all, func() error {
		if err := cmp.Or(j.Work.Load(ctx, countsRecord, &counted), j.Work.Load(ctx, tableRecord, &snapshot)); err != nil {
			return err
		}
		return j.count(&summary, all, counted)
	}, func(_ context.Context, all []Written) error { // catching up may take long, and can be interrupted
		read, err := snapshot.Open(ctx)
		if err != nil {
			return err
		}
		if err := j.addColumns(ctx, read); err != nil {
			return err
		}
		if read, err = read.WithNullColumns(j.Added); err != nil {
			return err
		}
		c := j.newCatchUp(target, read, counted.Input, all)
		committed, files, err := c.commit(ctx)
		if err != nil && len(j.Added) > 0 {
			return fmt.Errorf("the new columns were added as nulls, and then: %w", err)
		} else if err != nil {
			return err
		}
		return engine.Uninterrupted(ctx, func(ctx context.Context) error {
			c.report(ctx, &summary, committed, files)
			return nil
		})
	})
	if !done {
		return nil, err
	}
	summary.Committed = true
	return []columns.Summary{summary}, j.Publish(ctx, summary)
}

// addColumns commits an update's new columns, without values. One transaction cannot
// both add and update: stock Lance would let a racing index build or a racing change of
// the schema miss one half.
func (j Job) addColumns(ctx context.Context, read *lance.Table) error {
	if len(j.Added) == 0 {
		return nil
	}
	added, err := schema.FromProto(j.Added, nil)
	if err != nil {
		return err
	}
	// The id is the same in every attempt at this step, so they make one commit.
	id := uuid.NewSHA1(uuid.MustParse(j.ID), []byte("add")).String()
	return engine.Uninterrupted(ctx, func(ctx context.Context) error {
		_, err := read.Commit(ctx, lance.Transaction{ID: id, Operation: lance.AddColumns{Schema: added.Arrow(), MaxFieldID: j.Added[0].Id - 1}})
		if errors.Is(err, errclass.ErrCommitUnknown) { // either way, no value has changed
			return errclass.Mark(fmt.Errorf("cannot add the new columns: %s", err.Error()), errclass.ErrTransient)
		}
		return err
	})
}

// ReportEmpty is the only step of a job whose input has no rows.
func (j Job) ReportEmpty(ctx context.Context, _ struct{}) ([]columns.Summary, error) {
	return []columns.Summary{*j.Empty}, j.Publish(ctx, j.Empty)
}

// report completes the summary of a commit.
func (c *catchUp) report(ctx context.Context, summary *columns.Summary, committed *lance.Table, files []lance.ColumnFile) {
	warn := func(format string, args ...any) {
		summary.Warnings = append(summary.Warnings, fmt.Sprintf(format, args...))
	}
	var err error
	if summary.RowsMatched, err = c.matched(ctx, committed); err != nil {
		warn("the matched rows may include some that other writers have deleted: %v", err)
	}
	summary.Version, summary.RowsUnmatched, summary.CatchUpRounds = committed.Version(), committed.CountRows()-summary.RowsMatched, c.rounds
	summary.RowsResumed = min(summary.RowsResumed, summary.RowsMatched)
	for _, file := range files {
		summary.Fragments, summary.Bytes = summary.Fragments+1, summary.Bytes+file.Size
	}
	if len(c.target.Basis) > 0 && !c.exact() && committed.NextFragmentID() > c.table.NextFragmentID() {
		warn("other writers did not pause, so rows that they added after version %d were not matched", c.table.Version())
	}
	if c.target.Update {
		if summary.StaleIndexes, err = lostCoverage(ctx, c.table, committed); err != nil {
			warn("indexes on these columns may need a refresh, but could not be read: %v", err)
		}
	}
}

// count refuses a result that has lost rows on the way, or has none.
func (j Job) count(summary *columns.Summary, all []Written, counted rowCounts) error {
	var dead int64
	for _, w := range all {
		summary.RowsMatched, summary.RowsResumed, dead = summary.RowsMatched+w.Matched, summary.RowsResumed+w.Resumed, dead+w.Dead
	}
	if placed := summary.RowsMatched + dead; placed != counted.Routed {
		return fmt.Errorf("%d rows were sent to their fragments and %d arrived, so nothing is committed", counted.Routed, placed)
	}
	if summary.RowsMatched == 0 {
		return j.errNoMatch(counted.InputRows)
	}
	summary.InputRows, summary.InputRowsUnmatched = counted.InputRows, counted.InputRows-cmp.Or(counted.Joined, summary.RowsMatched)
	return nil
}
