package indexkind

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// BatchSearcher is a [Searcher] of [Ranges] that answers many in one pass over a segment.
type BatchSearcher interface {
	SearchEach(ctx context.Context, segment Stored, t arrow.DataType, queries []Ranges) ([]Matches, error)
}

// SearchOne is [Searcher.Search] for a [BatchSearcher].
func SearchOne(ctx context.Context, s BatchSearcher, segment Stored, t arrow.DataType, predicate Predicate) (Matches, error) {
	matches, err := s.SearchEach(ctx, segment, t, []Ranges{predicate.(Ranges)})
	if err != nil {
		return Matches{}, err
	}
	return matches[0], nil
}

// Union asks for all that any of the queries does.
func Union(queries []Ranges) (union Ranges) {
	var all []Interval
	for _, q := range queries {
		all, union.Nulls = append(all, q.Intervals...), union.Nulls || q.Nulls
	}
	slices.SortFunc(all, func(a, b Interval) int { return bytes.Compare(a.Low, b.Low) })
	for len(all) > 0 {
		joined := all[0]
		for ; len(all) > 0 && (joined.High == nil || bytes.Compare(all[0].Low, joined.High) <= 0); all = all[1:] {
			if high := all[0].High; joined.High != nil && (high == nil || bytes.Compare(high, joined.High) > 0) {
				joined.High = high
			}
		}
		union.Intervals = append(union.Intervals, joined)
	}
	return union
}

// Wants reports whether a key is asked for, nil being the null.
func (q Ranges) Wants(key []byte) bool {
	if key == nil {
		return q.Nulls
	}
	return q.Covers(key, key)
}

// Within returns the intervals that hold any key from low through high.
func (q Ranges) Within(low, high []byte) []Interval {
	rest := q.Intervals[q.firstReaching(low):]
	n := 0
	for n < len(rest) && bytes.Compare(rest[n].Low, high) <= 0 {
		n++
	}
	return rest[:n]
}

// pendingRows bounds the addresses that wait in all of a collector's builders together.
const pendingRows = 1 << 18

// Collector gathers the exact answers to several queries.
type Collector struct {
	matches  []Matches
	builders []*rowset.Builder
	pending  int
}

// NewCollector starts with no rows for any query.
func NewCollector(queries int) *Collector {
	c := &Collector{}
	for range queries {
		rows := rowset.Set{}
		c.matches, c.builders = append(c.matches, Matches{Rows: rows, Exact: true}), append(c.builders, rowset.NewBuilder(rows))
	}
	return c
}

// Add takes more of a query's rows.
func (c *Collector) Add(query int, addresses []uint64) {
	c.builders[query].Add(addresses)
	if c.pending += len(addresses); c.pending >= pendingRows {
		c.flush()
	}
}

// Matches returns each query's answer.
func (c *Collector) Matches() []Matches {
	c.flush()
	return c.matches
}

func (c *Collector) flush() {
	for _, b := range c.builders {
		b.Flush()
	}
	c.pending = 0
}
