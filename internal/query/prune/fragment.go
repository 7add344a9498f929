package prune

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filter"
)

// Fragment returns the live rows of a fragment that the filter may keep, and the
// filter's terms that they must still be tested against.
func (p *Pruner) Fragment(ctx context.Context, fragment lance.Fragment) (rows *roaring.Bitmap, terms []int, err error) {
	rows = roaring.New()
	rows.AddRange(0, uint64(fragment.PhysicalRows))
	for _, clause := range p.clauses {
		found := p.answer(clause.Lookup, fragment.ID)
		if found.rows != nil {
			rows.And(found.rows)
		}
		if !found.exact {
			terms = append(terms, clause.Terms...)
		}
	}
	if slices.Sort(terms); fragment.DeletedRows == 0 || rows.IsEmpty() {
		return rows, terms, nil
	}
	deleted, err := p.table.DeletedRows(ctx, fragment.ID)
	if err != nil {
		return nil, nil, err
	}
	rows.AndNot(deleted)
	return rows, terms, nil
}

// answer is what the indexes say about one fragment. The zero value is nothing.
type answer struct {
	// rows include all that match. Nil means that any row may.
	rows *roaring.Bitmap
	// exact says that every live one of them matches.
	exact bool
}

func (p *Pruner) answer(l *filter.Lookup, fragment uint32) answer {
	for _, s := range p.searches[l] {
		if !s.fragments.Contains(fragment) {
			continue
		}
		if rows := s.matches.Rows[fragment]; rows != nil {
			return answer{rows, s.matches.Exact}
		}
		return answer{roaring.New(), true}
	}
	var found []*roaring.Bitmap
	exact := true
	for _, part := range slices.Concat(l.All, l.Any) {
		a := p.answer(part, fragment)
		if exact = exact && a.exact; a.rows != nil {
			found = append(found, a.rows)
		}
	}
	switch {
	case len(found) == 0 || len(found) < len(l.Any):
		return answer{}
	case l.Any != nil:
		return answer{roaring.FastOr(found...), exact}
	}
	rows := roaring.FastAnd(found...)
	return answer{rows, exact || rows.IsEmpty()}
}
