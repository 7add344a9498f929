package prune

import (
	"cmp"
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// ignored lists the indexes on the tested columns that have a segment which
// cannot be searched, or none that was.
func (p *Pruner) ignored(ctx context.Context, tested []string, segments []lance.IndexSegment, usable map[int32][]search, used map[string]bool) []IgnoredIndex {
	columns := map[int32]lance.Column{}
	for _, name := range tested {
		if column, err := p.table.Column(name); err == nil {
			columns[column.ID] = column
		}
	}
	searched := map[string]bool{}
	for _, segment := range segments {
		searched[segment.Name] = searched[segment.Name] || used[segment.UUID]
	}
	var all []IgnoredIndex
	for _, segment := range segments {
		if len(segment.FieldIDs) == 0 || slices.ContainsFunc(all, func(i IgnoredIndex) bool { return i.Name == segment.Name }) {
			continue
		}
		column, isTested := columns[segment.FieldIDs[0]]
		if _, readable := registry.Of(segment); !isTested || readable && searched[segment.Name] {
			continue
		}
		answered := slices.ContainsFunc(usable[column.ID], func(s search) bool { return used[s.segment.UUID] })
		all = append(all, IgnoredIndex{segment.Name, registry.NameOf(segment), column.Path, p.reason(ctx, segment, column, answered)})
	}
	slices.SortFunc(all, func(a, b IgnoredIndex) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (p *Pruner) reason(ctx context.Context, segment lance.IndexSegment, column lance.Column, answered bool) string {
	kind, err := registry.Require(ctx, p.table, segment)
	switch _, searches := kind.(indexkind.Searcher); {
	case err != nil:
		return err.Error()
	case !searches:
		return "it does not answer filters"
	case !hasKeys(column.Field.Type):
		return "an index on a column of type " + column.Field.Type.String() + " is not supported"
	case segment.Fragments.IsEmpty():
		return "it covers no fragment"
	case answered:
		return "another index answers for its fragments"
	}
	return "it cannot narrow this filter"
}
