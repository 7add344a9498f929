package vector

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

const (
	queryCount = 100
	// wanted is the 10 of recall@10.
	wanted = 10
)

var probeCounts = []int{1, 5, 10, 20, 50, 100}

// recallQueries is what every check searches for.
type recallQueries struct {
	Queries examples
	// Probes ascends.
	Probes []int
}

type neighbour struct {
	Distance float64 `json:"d"`
	Address  uint64  `json:"a"`
}

func (n neighbour) before(other neighbour) bool {
	return n.Distance < other.Distance || n.Distance == other.Distance && n.Address < other.Address
}

// neighbours is the nearest rows so far, in order.
type neighbours []neighbour

func (ns *neighbours) offer(n neighbour) {
	at := len(*ns)
	for at > 0 && n.before((*ns)[at-1]) {
		at--
	}
	if at == wanted || math.IsNaN(n.Distance) || math.IsInf(n.Distance, 0) { // damaged codes can give anything
		return
	}
	// A row of several vectors counts once, by the nearest.
	switch same := slices.IndexFunc(*ns, func(old neighbour) bool { return old.Address == n.Address }); {
	case same >= at:
		*ns = slices.Delete(*ns, same, same+1)
	case same >= 0:
		return
	}
	*ns = slices.Insert((*ns)[:min(len(*ns), wanted-1)], at, n)
}

func (ns *neighbours) offerAll(others neighbours) {
	for _, n := range others {
		ns.offer(n)
	}
}

// answers has what was found for each query: among the rows, and in the
// partitions that each probe count adds to the one before.
type answers struct {
	Exact       []neighbours
	Approximate [][]neighbours
}

func newAnswers(q recallQueries) answers {
	n := len(q.Queries.Vectors)
	a := answers{make([]neighbours, n), make([][]neighbours, n)}
	for query := range n {
		a.Approximate[query] = make([]neighbours, len(q.Probes))
	}
	return a
}

func (a answers) add(other answers) {
	for query := range a.Exact {
		a.Exact[query].offerAll(other.Exact[query])
		for level, some := range other.Approximate[query] {
			a.Approximate[query][level].offerAll(some)
		}
	}
}

// recall returns the share of the true neighbours that the levels up to one find.
func (a answers) recall(level int) float64 {
	var hits, all int
	for query, exact := range a.Exact {
		var found neighbours
		for _, some := range a.Approximate[query][:level+1] {
			found.offerAll(some)
		}
		for _, n := range exact {
			if all++; slices.ContainsFunc(found, func(f neighbour) bool { return f.Address == n.Address }) {
				hits++
			}
		}
	}
	if all == 0 {
		return 1
	}
	return float64(hits) / float64(all)
}

// survey returns the segments' metric, the rows of all their partitions, and the
// most partitions that one has.
func (k kind) survey(ctx context.Context, segments []indexkind.Stored) (metric string, sizes []int64, most int, err error) {
	for _, stored := range segments {
		s, err := k.openSegment(ctx, stored)
		if err != nil {
			return "", nil, 0, err
		}
		s.close()
		metric, most = s.model.Metric, max(most, s.model.Centroids.Rows)
		for p := range s.model.Centroids.Rows {
			sizes = append(sizes, s.starts[p+1]-s.starts[p])
		}
	}
	return metric, sizes, most, nil
}

func (k kind) SampleRecallQueries(ctx context.Context, table *lance.Table, column lance.Column, segments []indexkind.Stored) ([]byte, error) {
	metric, _, partitions, err := k.survey(ctx, segments)
	if err != nil {
		return nil, err
	}
	space, err := model.SpaceOf(column.Field.Type, metric)
	if err != nil {
		return nil, err
	}
	var q recallQueries
	for _, count := range probeCounts {
		q.Probes = append(q.Probes, min(count, partitions))
	}
	q.Probes = slices.Compact(q.Probes)
	covering := make([]lance.IndexSegment, len(segments))
	for i, stored := range segments {
		covering[i] = stored.IndexSegment
	}
	q.Queries, err = drawExamples(ctx, table, column.Path, space, queryCount, covering...)
	return indexkind.Encode(q), err
}

func (k kind) MeasureRecall(ctx context.Context, _ indexkind.Env, segments []indexkind.Stored, notes [][]byte) (indexkind.Quality, error) {
	var q recallQueries
	if err := json.Unmarshal(segments[0].RecallQueries, &q); err != nil {
		return indexkind.Quality{}, err
	}
	all := newAnswers(q)
	for _, note := range notes {
		var some answers
		if err := json.Unmarshal(note, &some); err != nil {
			return indexkind.Quality{}, err
		}
		all.add(some)
	}
	_, sizes, _, err := k.survey(ctx, segments)
	if err != nil {
		return indexkind.Quality{}, err
	}
	slices.Sort(sizes)
	empty, _ := slices.BinarySearch(sizes, 1)
	quality := indexkind.Quality{
		Queries: len(all.Exact), Probes: q.Probes, Partitions: len(sizes), EmptyPartitions: empty,
		SmallestPartition: sizes[0], MedianPartition: sizes[len(sizes)/2], LargestPartition: sizes[len(sizes)-1],
	}
	for level := range q.Probes {
		quality.Recall = append(quality.Recall, all.recall(level))
	}
	return quality, nil
}
