package jsonindex

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// Answers leaves out a key that is a number, which a filter takes for a place in an array too.
func (kind) Answers(_ arrow.DataType, predicate indexkind.Predicate) bool {
	under, isUnderKey := predicate.(indexkind.UnderKey)
	_, isNumber := jsonb.ArrayIndex(under.Key)
	return isUnderKey && !isNumber && under.Key != ""
}

// SegmentAnswers needs the same key and type. Lance records the type since release 15.
func (kind) SegmentAnswers(table *lance.Table, segment lance.IndexSegment, predicate indexkind.Predicate) bool {
	under := predicate.(indexkind.UnderKey)
	details, inner, innerKind := unwrap(segment)
	searcher, searches := innerKind.(indexkind.Searcher)
	if !searches || table.HasStableRowIDs() && traits.StoresRowIDs(segment.IndexVersion) != innerKind.Traits().StoresRowIDs(inner.IndexVersion) {
		return false
	}
	path, err := jsonb.ParsePath(details.Path)
	values := findType(func(t valueType) bool { return t.stored == details.ValueType })
	return err == nil && path.TopKey() == under.Key && values.arrow != nil && arrow.TypeEqual(values.arrow, under.Type) &&
		searcher.Answers(under.Type, under.Values)
}

func (kind) Search(ctx context.Context, segment indexkind.Stored, _ arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	in, segment, err := open(ctx, segment)
	if err != nil {
		return indexkind.Matches{}, err
	}
	return in.kind.(indexkind.Searcher).Search(ctx, segment, in.values.arrow, predicate.(indexkind.UnderKey).Values)
}
