package compactjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// Reserve is the first step: it sets the ids of the new fragments aside, in a commit
// that changes no row, and records the groups with them.
func (j Job) Reserve(ctx context.Context, start struct{}) ([]struct{}, error) {
	var o outline
	if err := j.Work.Load(ctx, outlineRecord, &o); err != nil {
		return nil, err
	}
	first, err := j.reserve(ctx, o.Groups)
	if err != nil {
		return nil, err
	}
	for _, group := range o.Groups {
		for i := range group.After {
			group.After[i].ID += first
		}
	}
	return []struct{}{start}, j.Work.Save(ctx, groupsRecord, o.Groups)
}

// reserve takes an earlier run's ids if it can, since the segments that it remapped hold them.
func (j Job) reserve(ctx context.Context, groups []rowids.Group) (first uint32, _ error) {
	if j.Fragments == 0 {
		return 0, nil
	}
	table, err := indexmeta.OpenPlanned(ctx, j.Table)
	if err != nil {
		return 0, err
	}
	fingerprint := scratch.Fingerprint("reserve", groups)
	if old, ok := scratch.Recall[reservation](ctx, j.Work.Dir, fingerprint); ok && table.StillReserves(ctx, old.Transaction, old.Version, old.First, j.Fragments) {
		return old.First, nil
	}
	// The id is the same in every attempt at this step, so they make one commit.
	id := uuid.NewSHA1(uuid.MustParse(j.ID), []byte("reserve")).String()
	if table, err = table.Commit(ctx, lance.Transaction{ID: id, Operation: lance.ReserveFragments(j.Fragments)}); errors.Is(err, errclass.ErrCommitUnknown) {
		// Whether or not it exists, the table's rows are as they were.
		return 0, errclass.Mark(fmt.Errorf("cannot reserve fragment ids: %s", err.Error()), errclass.ErrTransient)
	} else if err != nil {
		return 0, err
	}
	first = uint32(table.NextFragmentID() - uint64(j.Fragments))
	return first, j.Work.Remember(ctx, fingerprint, reservation{first, id, table.Version()}, nil)
}

// reservation is the checkpoint of the new fragment ids.
type reservation struct {
	First uint32
	// Transaction made Version, which proves that the ids are still ours.
	Transaction string
	Version     uint64
}

// TableOutput returns what the commit must protect from clean-up.
func (w Written) TableOutput() workdir.Output { return w.Output }

// Commit is the last step: it commits all fragments and segments in one transaction,
// and publishes the summary.
func (j Job) Commit(ctx context.Context, written []Written) ([]compact.Summary, error) {
	written, err := engine.Complete(written, j.Fragments+len(j.Remaps))
	if err != nil {
		return nil, err
	}
	var o outline
	var summary compact.Summary
	load := func() error {
		return cmp.Or(j.Work.Load(ctx, outlineRecord, &o), j.Work.Load(ctx, groupsRecord, &o.Groups))
	}
	if committed, err := engine.Commit(ctx, j.Config, written, load, func(ctx context.Context, written []Written) (err error) {
		summary, err = j.commit(ctx, o, written)
		return err
	}); !committed {
		return nil, err
	}
	return []compact.Summary{summary}, j.Publish(ctx, summary)
}

func (j Job) commit(ctx context.Context, o outline, written []Written) (compact.Summary, error) {
	summary := compact.Summary{Version: j.Table.Version, Indexes: o.Indexes, Warnings: o.Warnings}
	if len(o.Groups) == 0 {
		return summary, nil
	}
	table, err := indexmeta.OpenPlanned(ctx, j.Table)
	if err != nil {
		return summary, err
	}
	op, err := j.operation(ctx, table, o, written)
	if err != nil {
		return summary, err
	}
	if table, err = table.Commit(ctx, lance.Transaction{ID: j.ID, Operation: op}); err != nil {
		return summary, err
	}
	summary.Committed, summary.Version = true, table.Version()
	_ = j.Work.Discard(ctx, summarise(ctx, &summary, table, o, written)) // a clean-up finds what stays
	return summary, nil
}

func (j Job) operation(ctx context.Context, table *lance.Table, o outline, written []Written) (lance.Rewrite, error) {
	op := lance.Rewrite{Groups: o.Groups, Fragments: map[uint32]lance.NewFragment{}, FileVersion: j.FileVersion}
	for _, group := range o.Groups {
		for _, after := range group.After {
			op.Fragments[after.ID] = written[len(op.Fragments)].Fragment
		}
	}
	existing, err := indexmeta.Segments(ctx, table)
	for i, build := range j.Remaps {
		swap := lance.SegmentSwap{Old: o.Old[i], New: build.Segment(written[j.Fragments+i].Segment)}
		swap.New.Fragments = roaring.New()
		for _, s := range existing {
			if slices.Contains(swap.Old, s.UUID) {
				swap.New.Fragments.Or(s.Fragments)
			}
		}
		op.Swaps = append(op.Swaps, swap)
	}
	return op, err
}

// summarise counts what the committed version has, and returns the outputs that it has
// not. It cannot fail, because by now the commit exists.
func summarise(ctx context.Context, s *compact.Summary, committed *lance.Table, o outline, written []Written) (unused []workdir.Output) {
	exists := func(m rowids.Member) bool {
		_, ok := committed.Fragment(m.ID)
		return ok
	}
	lost := roaring.New()
	for i, group := range o.Groups {
		taken := slices.ContainsFunc(group.After, exists) || len(group.After) == 0
		if taken {
			s.FragmentsRemoved, s.RowsDropped, s.BytesRemoved = s.FragmentsRemoved+len(group.Before), s.RowsDropped+o.Dropped[i], s.BytesRemoved+o.Bytes[i]
		}
		for _, before := range group.Before {
			if !taken {
				lost.Add(before.ID)
			}
		}
		for _, after := range group.After {
			if w := written[0]; exists(after) {
				s.FragmentsAdded, s.BytesAdded = s.FragmentsAdded+1, s.BytesAdded+w.Fragment.Size+w.Fragment.SidecarBytes
				s.Rows, s.RowsCopied, s.RowsResumed = s.Rows+after.Rows, s.RowsCopied+w.Copied, s.RowsResumed+w.Resumed
			} else {
				unused = append(unused, w.Output)
			}
			written = written[1:]
		}
	}
	if !lost.IsEmpty() {
		s.Warnings = append(s.Warnings, fmt.Sprintf("another writer changed fragments %s or their indexes meanwhile, so they were left for the next run", indexmeta.Format(lost)))
	}
	if segments, err := committed.Indexes(ctx); err == nil {
		for _, w := range written {
			if !slices.ContainsFunc(segments, func(s lance.IndexSegment) bool { return s.UUID == path.Base(string(w.Output)) }) {
				unused = append(unused, w.Output)
			}
		}
	}
	return unused
}
