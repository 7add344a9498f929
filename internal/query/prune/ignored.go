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
func (p *Pruner) ignored(ctx context.Context, tested []string, segments []lance.IndexSegment, used map[string]*search) []IgnoredIndex {
	columns := map[int32]lance.Column{}
	for _, name := range tested {
		if column, err := p.table.Column(name); err == nil {
			columns[column.ID] = column
		}
	}
	searched, answered := map[string]bool{}, map[int32]bool{}
	for _, s := range used {
		searched[s.segment.Name], answered[s.column.ID] = true, true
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
		all = append(all, IgnoredIndex{segment.Name, registry.NameOf(segment), column.Path, p.reason(ctx, segment, column, answered[column.ID])})
	}
	slices.SortFunc(all, func(a, b IgnoredIndex) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (p *Pruner) reason(ctx context.Context, segment lance.IndexSegment, column lance.Column, answered bool) string {
	kind, err := registry.Require(ctx, p.table, segment)
	switch searcher, searches := kind.(indexkind.Searcher); {
	case err != nil:
		return err.Error()
	case !searches:
		return "it does not answer filters"
	case kind.Traits().Serves == indexkind.Comparisons && !searcher.Answers(column.Field.Type, indexkind.Ranges{}):
		return "an index on a column of type " + column.Field.Type.String() + " is not supported"
	case segment.Fragments.IsEmpty():
		return "it covers no fragment"
	case answered:
		return "another index answers for its fragments"
	}
	return "it cannot narrow this filter"
}
