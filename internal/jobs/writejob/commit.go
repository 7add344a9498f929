package writejob

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/write"
)

// Commit is the last step: it commits all fragments in one transaction, and publishes the summary.
func (j Job) Commit(ctx context.Context, written []Written) ([]write.Summary, error) {
	if len(written) == 0 {
		return nil, errors.New("the runner delivered no result, so nothing is committed")
	} else if slices.ContainsFunc(written, func(w Written) bool { return w.Of != written[0].Of }) {
		return nil, errclass.Mark(errors.New("the runner computed the rows twice and mixed the results, so nothing is committed"), errclass.ErrTransient)
	}
	written, err := engine.Complete(written, written[0].Count)
	if err != nil {
		return nil, err
	}
	var summary write.Summary
	if version, err := j.committedBefore(ctx); err != nil {
		return nil, err
	} else if version != 0 {
		summary, _ = j.describe(written)
		summary.Committed, summary.Version = true, version
		summary.Warnings = append(summary.Warnings, "an interrupted run had committed this input already, so it was not added again")
		return []write.Summary{summary}, j.Publish(ctx, summary)
	}
	var read lance.Snapshot
	load := func() error { return j.Work.Load(ctx, tableRecord, &read) }
	if committed, err := engine.Commit(ctx, j.Config, written, load, func(ctx context.Context, written []Written) error {
		var op lance.Write
		summary, op = j.describe(written)
		return j.commit(ctx, read, op, &summary)
	}); !committed {
		return nil, err
	}
	return []write.Summary{summary}, j.Publish(ctx, summary)
}

// TableOutput returns what the commit must protect from clean-up.
func (w Written) TableOutput() workdir.Output { return w.Output }

func (j Job) describe(written []Written) (write.Summary, lance.Write) {
	summary := write.Summary{Mode: j.Mode, Version: j.Version, RowsResumed: written[0].Resumed, Warnings: j.Warnings}
	op := lance.Write{FileVersion: j.Target.Version, StableRowIDs: j.StableRowIDs}
	for _, w := range written {
		if w.Output != "" {
			op.Fragments = append(op.Fragments, w.Fragment)
			summary.Fragments, summary.Rows, summary.Bytes = summary.Fragments+1, summary.Rows+w.Fragment.Rows, summary.Bytes+w.Fragment.Size
		}
	}
	return summary, op
}

func (j Job) commit(ctx context.Context, read lance.Snapshot, op lance.Write, summary *write.Summary) error {
	if j.Mode != write.Append {
		layout, err := j.Target.layout()
		if err != nil {
			return err
		}
		op.Schema = layout.Schema
	} else if len(op.Fragments) == 0 {
		return nil
	}
	table, err := read.Open(ctx)
	if err != nil {
		return err
	}
	if err := j.Work.Remember(ctx, j.attemptKey(), attempt{j.ID, j.Version}, nil); err != nil {
		return err
	}
	committed, err := table.Commit(ctx, lance.Transaction{ID: j.ID, Operation: op})
	if j.Version == 0 && errors.Is(err, errclass.ErrIncompatible) && !j.MayExist {
		return fmt.Errorf("another writer has created table %s meanwhile: %w", table.URI(), fs.ErrExist)
	} else if j.Version == 0 && errors.Is(err, errclass.ErrIncompatible) {
		return errclass.Conflictf("another writer has created table %s meanwhile", table.URI())
	} else if err != nil {
		return err
	}
	summary.Committed, summary.Version = true, committed.Version()
	return nil
}

// attempt is a commit that a run began. Unlike other jobs, an append is not safe to repeat.
type attempt struct {
	Transaction string
	After       uint64
}

func (j Job) attemptKey() string { return scratch.Fingerprint("attempt", j.InputID) }

// committedBefore returns the version that an interrupted run made of the same input, or 0.
// That run's folder is not this one if it could not be released and its lease has not run out.
func (j Job) committedBefore(ctx context.Context) (uint64, error) {
	if j.Mode != write.Append {
		return 0, nil
	}
	if version, err := j.committedFrom(ctx, j.Work.Dir); err != nil || version != 0 {
		return version, err
	}
	folders, err := j.Work.Twins(ctx)
	if err != nil {
		return 0, err
	}
	for _, folder := range folders {
		version, err := j.committedFrom(ctx, folder)
		// A twin that committed after this run began was running beside it.
		if err != nil || version != 0 && version <= j.Version {
			return version, err
		}
	}
	return 0, nil
}

// committedFrom returns the version that another run's attempt in the folder made, or 0.
func (j Job) committedFrom(ctx context.Context, folder scratch.Dir) (uint64, error) {
	earlier, ok, err := scratch.Lookup[attempt](ctx, folder, j.attemptKey())
	if !ok || earlier.Transaction == j.ID {
		return 0, err
	}
	found, complete, err := lance.FindCommitAfter(ctx, j.Work.Table, earlier.After, earlier.Transaction)
	if err == nil && found == 0 && !complete {
		err = errors.New("an interrupted run may have appended this input, and the versions that would tell have been cleaned up: " +
			"look for its rows, and run this again only if they are missing")
	}
	return found, err
}
