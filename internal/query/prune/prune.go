// Package prune finds the rows that a filter may keep, from a table's indexes
// and deletions, without reading a row.
package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filter"
)

// searchesAtOnce bounds the index files that are open.
const searchesAtOnce = 8

// Index is an index that planning searched.
type Index struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Column string `json:"column"`
	// Segments were searched, and answered for Fragments.
	Segments  int `json:"segments"`
	Fragments int `json:"fragments"`
}

// IgnoredIndex is an index on one of the filter's columns that planning could not
// use, or not all of. The plan is right without it, but may read more.
type IgnoredIndex struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Column string `json:"column"`
	Reason string `json:"reason"`
}

// Pruner holds the indexes' answers. It is safe for concurrent use.
type Pruner struct {
	Indexes []Index
	Ignored []IgnoredIndex

	table    *lance.Table
	clauses  []filter.Clause
	usable   []search
	searches map[*filter.Lookup][]*search
}

// search is one query of one segment.
type search struct {
	segment lance.IndexSegment
	kind    indexkind.Kind
	column  lance.Column
	// fragments are those of the segment that no better one answers for.
	fragments *roaring.Bitmap
	predicate indexkind.Predicate
	matches   indexkind.Matches
}

// Search asks the table's indexes all that they can say about a filter.
func Search(ctx context.Context, table *lance.Table, f *filter.Filter) (*Pruner, error) {
	p := &Pruner{table: table, clauses: f.Clauses(), searches: map[*filter.Lookup][]*search{}}
	if len(f.Columns()) == 0 {
		return p, nil
	}
	segments, err := indexmeta.Segments(ctx, table)
	if err != nil {
		return nil, err
	}
	p.usable = usableSegments(table, segments)
	used, bySegment, asked := map[string]*search{}, map[string][]*search{}, map[string][]*search{}
	for _, clause := range p.clauses {
		for _, leaf := range p.worthAsking(clause.Lookup) {
			// The terms of a long OR tend to repeat a condition.
			question := fmt.Sprintf("%q %#v", leaf.Column, leaf.Predicate)
			if asked[question] == nil {
				asked[question] = p.choose(leaf)
				for _, s := range asked[question] {
					used[s.segment.UUID], bySegment[s.segment.UUID] = s, append(bySegment[s.segment.UUID], s)
				}
			}
			p.searches[leaf] = asked[question]
		}
	}
	group, groupCtx := panics.WithContext(ctx)
	group.SetLimit(searchesAtOnce)
	for _, searches := range bySegment {
		together := 1
		if _, batches := searches[0].kind.(indexkind.BatchSearcher); batches {
			together = len(searches)
		}
		for batch := range slices.Chunk(searches, together) {
			group.Go(func() error { return run(groupCtx, table, batch) })
		}
	}
	err = group.Wait()
	p.Indexes, p.Ignored = summarize(used), p.ignored(ctx, f.Columns(), segments, used)
	return p, err
}

// usableSegments returns the segments that can be searched, the preferred kinds first.
func usableSegments(table *lance.Table, segments []lance.IndexSegment) (usable []search) {
	for _, segment := range segments {
		kind, known := registry.Of(segment)
		if _, searches := kind.(indexkind.Searcher); !known || !searches {
			continue
		}
		if column, exists := table.ColumnByID(segment.FieldIDs[0]); exists && !column.Blob {
			usable = append(usable, search{segment: segment, kind: kind, column: column})
		}
	}
	slices.SortStableFunc(usable, func(a, b search) int { return a.kind.Traits().Rank - b.kind.Traits().Rank })
	return usable
}

// choose returns the segments that answer a lookup's predicate. They cover no fragment twice.
func (p *Pruner) choose(leaf *filter.Lookup) (chosen []*search) {
	if leaf.Column == "" {
		return nil
	}
	column, err := p.table.Column(leaf.Column)
	if err != nil {
		return nil // such as _rowid
	}
	answered := roaring.New()
	for _, s := range p.usable {
		if s.column.ID != column.ID || !s.kind.(indexkind.Searcher).Answers(column.Field.Type, leaf.Predicate) {
			continue
		}
		if each, differs := s.kind.(indexkind.SegmentSearcher); differs && !each.SegmentAnswers(p.table, s.segment, leaf.Predicate) {
			continue
		}
		if s.fragments = roaring.AndNot(s.segment.Fragments, answered); !s.fragments.IsEmpty() {
			s.predicate, chosen = leaf.Predicate, append(chosen, &s)
			answered.Or(s.fragments)
		}
	}
	return chosen
}

// worthAsking returns the queries that can narrow a lookup. None can narrow a
// union of which one part has no index.
func (p *Pruner) worthAsking(l *filter.Lookup) (leaves []*filter.Lookup) {
	if len(p.choose(l)) > 0 {
		return []*filter.Lookup{l}
	}
	for _, part := range slices.Concat(l.All, l.Any) {
		more := p.worthAsking(part)
		if more == nil && l.Any != nil {
			return nil
		}
		leaves = append(leaves, more...)
	}
	return leaves
}

// run answers one search, or several of one segment whose kind takes them together.
func run(ctx context.Context, table *lance.Table, searches []*search) error {
	s := searches[0]
	stored, err := indexkind.NewStored(table, s.kind, s.segment)
	if err == nil && len(searches) == 1 {
		s.matches, err = s.kind.(indexkind.Searcher).Search(ctx, stored, s.column.Field.Type, s.predicate)
	} else if err == nil {
		err = runTogether(ctx, stored, searches)
	}
	if err != nil {
		return fmt.Errorf("index %q, segment %s: %w", s.segment.Name, s.segment.UUID, err)
	}
	return nil
}

func runTogether(ctx context.Context, stored indexkind.Stored, searches []*search) error {
	queries := make([]indexkind.Ranges, len(searches))
	for i, s := range searches {
		queries[i] = s.predicate.(indexkind.Ranges)
	}
	matches, err := searches[0].kind.(indexkind.BatchSearcher).SearchEach(ctx, stored, searches[0].column.Field.Type, queries)
	for i := range matches {
		searches[i].matches = matches[i]
	}
	return err
}

func summarize(used map[string]*search) []Index {
	var indexes []Index
	for _, s := range used {
		i := slices.IndexFunc(indexes, func(index Index) bool { return index.Name == s.segment.Name })
		if i < 0 {
			i, indexes = len(indexes), append(indexes, Index{Name: s.segment.Name, Type: indexkind.Name(s.kind), Column: s.column.Path})
		}
		indexes[i].Segments++
		indexes[i].Fragments += int(s.fragments.GetCardinality())
	}
	slices.SortFunc(indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
	return indexes
}
