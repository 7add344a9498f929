package indexkind

import (
	"bytes"
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// Searcher is a kind that can answer a condition on its column.
type Searcher interface {
	// Search reads as little of the segment as it can. t is the column's type.
	Search(ctx context.Context, segment Stored, t arrow.DataType, query Query) (Matches, error)
}

// Query asks for the rows whose key lies in any of the intervals, and for those
// without a key if Nulls is set.
type Query struct {
	// Intervals are ascending and disjoint, and none is empty.
	Intervals []Interval
	Nulls     bool
}

// Interval is the keys from Low up to but not including High, in the form of
// keys.Codec.Key. A nil bound is open. The key right after k is k plus a zero
// byte, whatever the type.
type Interval struct {
	Low, High []byte
}

// Matches is the answer to a query.
type Matches struct {
	// Rows holds addresses in fragments that the segment covers.
	Rows rowset.Set
	// Exact says that these are just the live rows that match. Otherwise they
	// include them, and may include deleted rows too.
	Exact bool
}

// reaching returns the first interval that ends after key.
func (q Query) reaching(key []byte) (Interval, bool) {
	i := sort.Search(len(q.Intervals), func(i int) bool {
		return q.Intervals[i].High == nil || bytes.Compare(key, q.Intervals[i].High) < 0
	})
	if i == len(q.Intervals) {
		return Interval{}, false
	}
	return q.Intervals[i], true
}

// Touches reports whether any key from low through high is asked for.
func (q Query) Touches(low, high []byte) bool {
	in, ok := q.reaching(low)
	return ok && bytes.Compare(in.Low, high) <= 0
}

// Covers reports whether every key from low through high is asked for.
func (q Query) Covers(low, high []byte) bool {
	in, ok := q.reaching(low)
	return ok && bytes.Compare(in.Low, low) <= 0 && (in.High == nil || bytes.Compare(high, in.High) < 0)
}
