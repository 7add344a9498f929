package compactjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// maxMergedRows bounds a segment that is merged so that fragments can be joined.
const maxMergedRows = 250_000_000

// segment is an index segment that covers some fragments which may be compacted.
type segment struct {
	lance.IndexSegment
	holdsRowIDs bool
	// obstacle says why it cannot be rewritten, if it cannot.
	obstacle error
	// class is the same for the segments of one index that may be merged.
	class int
}

// surveyIndexes returns the segments that cover candidates, by their first fragment. It
// adds the one that each of the refreshed indexes will have for what it does not cover yet.
func surveyIndexes(ctx context.Context, table *lance.Table, candidates *roaring.Bitmap, refreshed []string) ([]segment, error) {
	coverage, err := table.Coverage(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := indexmeta.Segments(ctx, table)
	if err != nil {
		return nil, err
	}
	for _, name := range refreshed {
		uncovered, last := indexmeta.Fragments(table), 0
		for i, s := range stored {
			if s.Name == name {
				uncovered.AndNot(s.Fragments)
				last = i
			}
		}
		next := stored[last]
		next.Fragments = uncovered
		stored, coverage = append(stored, next), append(coverage, coverage[last])
	}
	var segments []segment
	for i, s := range stored {
		if coverage[i].Fragments == nil {
			return nil, fmt.Errorf("index %q does not say which fragments it covers: build it again, or drop it", s.Name)
		} else if s.Fragments.Intersects(candidates) {
			segments = append(segments, segment{IndexSegment: s, holdsRowIDs: coverage[i].HoldsRowIDs})
		}
	}
	slices.SortStableFunc(segments, func(a, b segment) int { return cmp.Compare(a.Fragments.Minimum(), b.Fragments.Minimum()) })
	type class struct {
		number int
		rows   int64
	}
	open := map[string]class{}
	for i := range segments {
		s := &segments[i]
		key, err := s.mergeKey(ctx, table)
		if errclass.Retryable(err) {
			return nil, err
		}
		overlaps := func(other segment) bool {
			return other.Name == s.Name && other.UUID != s.UUID && other.Fragments.Intersects(s.Fragments)
		}
		if s.obstacle = err; err == nil && slices.ContainsFunc(segments, overlaps) {
			s.obstacle = errors.New("its segments overlap")
		}
		if s.class = i; s.obstacle == nil {
			rows := indexmeta.LiveRows(table, s.Fragments.ToArray())
			c, exists := open[key]
			if !exists || c.rows+rows > maxMergedRows {
				c = class{number: i}
			}
			s.class, open[key] = c.number, class{c.number, c.rows + rows}
		}
	}
	return segments, nil
}

func (s *segment) mergeKey(ctx context.Context, table *lance.Table) (string, error) {
	if s.DetailsURL == "" {
		if err := indexmeta.Complete(ctx, table, &s.IndexSegment); err != nil {
			return "", err
		}
	}
	kind, err := registry.Require(ctx, table, s.IndexSegment)
	if err != nil {
		return "", err
	}
	stored, err := indexkind.NewStored(table, kind, s.IndexSegment)
	if err != nil {
		return "", err
	} else if stored.HoldsRowIDs != s.holdsRowIDs {
		return "", errors.New("it is too old to say whether it holds row ids")
	}
	spec, err := indexkind.Adopt(ctx, kind, stored, nil)
	if column, _ := table.ColumnByID(s.FieldIDs[0]); err == nil {
		// This refuses a type of column that only stock Lance indexes. The memory is judged later.
		err = kind.Prepare(ctx, new(spec), indexkind.Target{Table: table, Type: column.Field.Type, OnlyImports: true, Memory: 1 << 40})
	}
	return fmt.Sprintf("%q %s %d %q %q", s.Name, indexkind.Name(kind), s.IndexVersion, spec.IndexKey, spec.MergeKey), err
}

// classify tells each fragment which others it may join, and holds those back whose
// rows an index could not follow. It returns a warning for each such index.
func classify(fragments []source, segments []segment, candidates *roaring.Bitmap) (warnings []string) {
	places := make(map[uint32]*source, len(fragments))
	for i := range fragments {
		places[fragments[i].ID] = &fragments[i]
	}
	classes, held, causes := map[uint32][]int{}, map[string]*roaring.Bitmap{}, map[string]error{}
	for _, s := range segments {
		covered := roaring.And(s.Fragments, candidates)
		blocks := s.obstacle != nil && !s.holdsRowIDs
		for id := range roaring.Values(covered) {
			classes[id], places[id].held = append(classes[id], s.class), places[id].held || blocks
		}
		if blocks {
			held[s.Name], causes[s.Name] = roaring.Or(cmp.Or(held[s.Name], roaring.New()), covered), s.obstacle
		}
	}
	for id, numbers := range classes {
		places[id].class = fmt.Sprint(slices.Sorted(slices.Values(numbers)))
	}
	for _, name := range slices.Sorted(maps.Keys(held)) {
		warnings = append(warnings, fmt.Sprintf("fragments %s are left alone, because index %q cannot be remapped: %v. Stock Lance's compact_files() can compact them",
			indexmeta.Format(held[name]), name, causes[name]))
	}
	return warnings
}

// newSegments returns the old segments that go into each new one. Segments that
// share a group are merged, and one that holds row ids is rewritten only for that.
func newSegments(segments []segment, groups []*roaring.Bitmap) (merged [][]lance.IndexSegment, affected []compact.Index) {
	// sets[i] is the first segment that i is merged with, or -1 if no group touches it.
	sets := slices.Repeat([]int{-1}, len(segments))
	for _, fragments := range groups {
		first := map[int]int{}
		for i, s := range segments {
			if !s.Fragments.Intersects(fragments) {
				continue
			}
			if sets[i] < 0 {
				sets[i] = i
			}
			if other, seen := first[s.class]; !seen {
				first[s.class] = i
			} else {
				from, to := max(sets[i], sets[other]), min(sets[i], sets[other])
				for j := range sets {
					if sets[j] == from {
						sets[j] = to
					}
				}
			}
		}
	}
	affected = []compact.Index{}
	for i, s := range segments {
		if sets[i] != i {
			continue
		}
		var old []lance.IndexSegment
		for j, set := range sets {
			if set == i {
				old = append(old, segments[j].IndexSegment)
			}
		}
		at := slices.IndexFunc(affected, func(a compact.Index) bool { return a.Name == s.Name })
		if at < 0 {
			at, affected = len(affected), append(affected, compact.Index{Name: s.Name, Type: registry.NameOf(s.IndexSegment)})
		}
		if len(old) > 1 || !s.holdsRowIDs {
			merged = append(merged, old)
			affected[at].SegmentsRemoved += len(old)
			affected[at].SegmentsAdded++
		}
	}
	slices.SortFunc(affected, func(a, b compact.Index) int { return cmp.Compare(a.Name, b.Name) })
	return merged, affected
}
