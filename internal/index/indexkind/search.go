package indexkind

import (
	"bytes"
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// Searcher is a kind that can answer conditions on its column, whose type is t.
type Searcher interface {
	Answers(t arrow.DataType, predicate Predicate) bool
	// Search gets only what it answers, and reads as little of the segment as it can.
	Search(ctx context.Context, segment Stored, t arrow.DataType, predicate Predicate) (Matches, error)
}

// Predicate is a condition on one column. There is a type for each family of them.
type Predicate interface{ isPredicate() }

func (Ranges) isPredicate()     {}
func (HasLabel) isPredicate()   {}
func (MayContain) isPredicate() {}
func (UnderKey) isPredicate()   {}

// SegmentSearcher is a [Searcher] whose segments differ in what they answer.
type SegmentSearcher interface {
	// SegmentAnswers gets only what the kind answers. It does no I/O.
	SegmentAnswers(table *lance.Table, segment lance.IndexSegment, predicate Predicate) bool
}

// HasLabel asks for the lists that have an element in the intervals.
type HasLabel struct{ Labels Ranges }

// MayContain asks for at least the strings that have all the parts. A part that is
// all ASCII counts in any letter case. The answer is never exact.
type MayContain struct{ Parts []string }

// UnderKey asks for the JSON documents whose value under a top-level key, converted
// to Type, lies in the ranges.
type UnderKey struct {
	Key    string
	Type   arrow.DataType
	Values Ranges
}

// AnswersRanges is embedded by a kind that answers [Ranges], and nothing else.
type AnswersRanges struct{}

// Answers is true for any column whose values have an order.
func (AnswersRanges) Answers(t arrow.DataType, predicate Predicate) bool {
	_, isRanges := predicate.(Ranges)
	_, err := sortkey.For(t)
	return isRanges && err == nil
}

// Ranges asks for the rows whose key lies in any of the intervals, and for those
// without a key if Nulls is set.
type Ranges struct {
	// Intervals are ascending and disjoint, and none is empty.
	Intervals []Interval
	Nulls     bool
}

// Interval is the keys from Low up to but not including High, in the form of
// sortkey.Codec.Key. A nil bound is open. The key right after k is k plus a zero
// byte, whatever the type.
type Interval struct {
	Low, High []byte
}

// Matches is the answer to a predicate.
type Matches struct {
	// Rows holds addresses in fragments that the segment covers.
	Rows rowset.Set
	// Exact says that these are just the live rows that match. Otherwise they
	// include them, and may include deleted rows too.
	Exact bool
}

// firstReaching returns the place of the first interval that ends after key.
func (q Ranges) firstReaching(key []byte) int {
	return sort.Search(len(q.Intervals), func(i int) bool {
		return q.Intervals[i].High == nil || bytes.Compare(key, q.Intervals[i].High) < 0
	})
}

func (q Ranges) reaching(key []byte) (Interval, bool) {
	i := q.firstReaching(key)
	if i == len(q.Intervals) {
		return Interval{}, false
	}
	return q.Intervals[i], true
}

// Touches reports whether any key from low through high is asked for.
func (q Ranges) Touches(low, high []byte) bool {
	in, ok := q.reaching(low)
	return ok && bytes.Compare(in.Low, high) <= 0
}

// Covers reports whether every key from low through high is asked for.
func (q Ranges) Covers(low, high []byte) bool {
	in, ok := q.reaching(low)
	return ok && bytes.Compare(in.Low, low) <= 0 && (in.High == nil || bytes.Compare(high, in.High) < 0)
}
