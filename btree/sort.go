package btree

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch/extsort"
)

// runs is a part: its sorted runs. Nulls have runs of their own, all with one
// key, so that the sort and the merge never meet a null.
type runs struct {
	Nulls  []extsort.Run `json:"nulls,omitempty"`
	Values []extsort.Run `json:"values,omitempty"`
}

func allRuns(parts []indexkind.Part) (all runs, err error) {
	infos, err := indexkind.Infos[runs](parts)
	for _, info := range infos {
		all.Nulls, all.Values = append(all.Nulls, info.Nulls...), append(all.Values, info.Values...)
	}
	return all, err
}

// partSorter sorts one part's entries.
type partSorter struct {
	nulls, values *extsort.Sorter
	nullEntries   sortkey.Entries
}

func newPartSorter(env indexkind.Env, expected int64) (*partSorter, error) {
	codec, err := sortkey.For(env.Type)
	return &partSorter{
		nulls:  extsort.NewSorter(env.Work, false, env.Memory/8, 0),
		values: extsort.NewSorter(env.Work, codec.Wide(), env.Memory*5/8, int(expected)),
	}, err
}

func (s *partSorter) add(ctx context.Context, entries *sortkey.Entries, nulls []uint64) error {
	s.nullEntries.IDs = nulls
	s.nullEntries.Words = slices.Grow(s.nullEntries.Words[:0], len(nulls))[:len(nulls)] // only ever zeros
	if err := s.nulls.Add(ctx, &s.nullEntries); err != nil {
		return err
	}
	return s.values.Add(ctx, entries)
}

func (s *partSorter) finish(ctx context.Context) (part indexkind.Part, err error) {
	var sorted runs
	if sorted.Nulls, err = s.nulls.Finish(ctx); err != nil {
		return part, err
	}
	if sorted.Values, err = s.values.Finish(ctx); err != nil {
		return part, err
	}
	for _, run := range slices.Concat(sorted.Nulls, sorted.Values) {
		part.Entries += run.Rows
		part.Files = append(part.Files, run.File)
	}
	part.Info = indexkind.Encode(sorted)
	return part, nil
}

func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	sorter, err := newPartSorter(env, rows.AtMost)
	if err != nil {
		return indexkind.Part{}, err
	}
	err = env.EachEntries(rows, func(entries *sortkey.Entries, nulls []uint64) error { return sorter.add(ctx, entries, nulls) })
	if err != nil {
		return indexkind.Part{}, err
	}
	return sorter.finish(ctx)
}

// Import sorts what is sorted already, which costs one pass. It checks the pages
// on the way, so that damage is not carried into the new segment.
func (kind) Import(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share) (indexkind.Part, error) {
	live, err := stored.LiveIDs(ctx, traits.StoresRowIDs(env.IndexVersion))
	if err != nil {
		return indexkind.Part{}, err
	}
	segment, err := openSegment(ctx, stored, env.Type)
	if err != nil {
		return indexkind.Part{}, err
	}
	defer segment.close()
	pages := share.Of(int64(len(segment.pages)))
	sorter, err := newPartSorter(env, pages.Len()*segment.pageSize)
	if err != nil {
		return indexkind.Part{}, err
	}
	err = segment.readChecked(ctx, pages, func(b *batch) error {
		b.keepLive(live)
		return sorter.add(ctx, &b.entries, b.nulls)
	})
	if err != nil {
		return indexkind.Part{}, err
	}
	return sorter.finish(ctx)
}
