// Package prune finds the rows that a filter may keep, from a table's indexes
// and deletions, without reading a row.
package prune

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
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
	searches map[*filter.Lookup][]*search
}

// search is one query of one segment.
type search struct {
	segment lance.IndexSegment
	kind    indexkind.Kind
	column  lance.Column
	// fragments are those of the segment that no better one answers for.
	fragments *roaring.Bitmap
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
	group, ctx := panics.WithContext(ctx)
	usable := usableSegments(table, segments)
	group.SetLimit(searchesAtOnce)
	used := map[string]bool{}
	for _, clause := range p.clauses {
		for _, leaf := range p.worthAsking(clause.Lookup, usable) {
			for _, s := range usable[p.fieldID(leaf)] {
				p.searches[leaf], used[s.segment.UUID] = append(p.searches[leaf], &s), true
				group.Go(func() error { return s.run(ctx, table, leaf.Query) })
			}
		}
	}
	p.Indexes, p.Ignored = summarize(usable, used), p.ignored(ctx, f.Columns(), segments, usable, used)
	return p, group.Wait()
}

// usableSegments returns the segments to search for each field id. They cover no fragment twice.
func usableSegments(table *lance.Table, segments []lance.IndexSegment) map[int32][]search {
	var all []search
	for _, segment := range segments {
		kind, known := registry.Of(segment)
		if _, searches := kind.(indexkind.Searcher); !known || !searches {
			continue
		}
		if column, exists := table.ColumnByID(segment.FieldIDs[0]); exists && !column.Blob && hasKeys(column.Field.Type) {
			all = append(all, search{segment: segment, kind: kind, column: column, fragments: segment.Fragments.Clone()})
		}
	}
	slices.SortStableFunc(all, func(a, b search) int {
		return registry.Rank(a.kind) - registry.Rank(b.kind)
	})
	usable := map[int32][]search{}
	for _, s := range all {
		for _, better := range usable[s.column.ID] {
			s.fragments.AndNot(better.fragments)
		}
		if !s.fragments.IsEmpty() {
			usable[s.column.ID] = append(usable[s.column.ID], s)
		}
	}
	return usable
}

func hasKeys(t arrow.DataType) bool {
	_, err := sortkey.For(t)
	return err == nil
}

// fieldID returns -1 for a lookup that is not on one of the table's own columns.
func (p *Pruner) fieldID(leaf *filter.Lookup) int32 {
	if leaf.Column != "" {
		if column, err := p.table.Column(leaf.Column); err == nil {
			return column.ID
		}
	}
	return -1
}

// worthAsking returns the queries that can narrow a lookup. None can narrow a
// union of which one part has no index.
func (p *Pruner) worthAsking(l *filter.Lookup, usable map[int32][]search) (leaves []*filter.Lookup) {
	if len(usable[p.fieldID(l)]) > 0 {
		return []*filter.Lookup{l}
	}
	for _, part := range slices.Concat(l.All, l.Any) {
		more := p.worthAsking(part, usable)
		if more == nil && l.Any != nil {
			return nil
		}
		leaves = append(leaves, more...)
	}
	return leaves
}

func (s *search) run(ctx context.Context, table *lance.Table, query indexkind.Query) error {
	stored, err := indexkind.NewStored(table, s.kind, s.segment)
	if err == nil {
		s.matches, err = s.kind.(indexkind.Searcher).Search(ctx, stored, s.column.Field.Type, query)
	}
	if err != nil {
		return fmt.Errorf("index %q, segment %s: %w", s.segment.Name, s.segment.UUID, err)
	}
	return nil
}

func summarize(usable map[int32][]search, used map[string]bool) []Index {
	var indexes []Index
	for _, searches := range usable {
		for _, s := range searches {
			if !used[s.segment.UUID] {
				continue
			}
			i := slices.IndexFunc(indexes, func(index Index) bool { return index.Name == s.segment.Name })
			if i < 0 {
				i, indexes = len(indexes), append(indexes, Index{Name: s.segment.Name, Type: s.kind.Name(), Column: s.column.Path})
			}
			indexes[i].Segments++
			indexes[i].Fragments += int(s.fragments.GetCardinality())
		}
	}
	slices.SortFunc(indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
	return indexes
}
