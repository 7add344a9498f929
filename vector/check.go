package vector

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// hashOf stands for an entry's value. Only a verbatim code can be compared with
// its row: others depend on rounding, so damage to them shows as low recall.
func hashOf(c *model.Coder, code []byte) uint64 {
	if !c.Verbatim() {
		return 0
	}
	return xxh3.Hash(code)
}

// search is one check's work on the queries.
type search struct {
	recallQueries
	points [][]float32
}

func newSearch(stored indexkind.Stored, c *model.Coder) (s search, err error) {
	if stored.RecallQueries != nil {
		err = json.Unmarshal(stored.RecallQueries, &s.recallQueries)
	}
	s.points = slices.Collect(slices.Chunk(s.Queries.points(c.Space), c.Space.Dim))
	return s, err
}

// offer leaves out the row that the query came from, which any index finds.
func (s search) offer(to *neighbours, query int, address uint64, distance float64) {
	if address != s.Queries.Addresses[query] {
		to.offer(neighbour{distance, address})
	}
}

// probe is a query's visit to a partition. Level is the first of the probe
// counts that reaches the partition.
type probe struct{ query, level int }

// probes returns the visits to each partition.
func (s search) probes(c *model.Coder) map[int][]probe {
	visits := map[int][]probe{}
	order, distances := make([]int, c.Centroids.Rows), make([]float64, c.Centroids.Rows)
	for query, point := range s.points {
		for p := range order {
			order[p], distances[p] = p, c.Space.Distance(point, c.Centroid(p))
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
		for rank, p := range order[:min(len(order), slices.Max(s.Probes))] {
			level, _ := slices.BinarySearch(s.Probes, rank+1)
			visits[p] = append(visits[p], probe{query, level})
		}
	}
	return visits
}

// segmentCheck is the check of a share of a segment.
type segmentCheck struct {
	search
	env     indexkind.Env
	segment *segment
	coder   *model.Coder
	// locate returns an entry's address, unless its row is gone.
	locate func(id uint64) (address uint64, live bool)
	sums   *indexkind.Checksums
	visits map[int][]probe
	found  answers
	point  []float32
}

// CheckSegment also searches its share of the entries, as stock Lance would.
func (k kind) CheckSegment(ctx context.Context, env indexkind.Env, stored indexkind.Stored, share indexkind.Share, sums *indexkind.Checksums) error {
	segment, c, err := k.openFor(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	defer segment.close()
	locator, err := stored.Locator(ctx)
	if err != nil {
		return err
	}
	s, err := newSearch(stored, c)
	if err != nil {
		return err
	}
	check := segmentCheck{
		search: s, env: env, segment: segment, coder: c, locate: locator.Locate, sums: sums,
		visits: s.probes(c), found: newAnswers(s.recallQueries), point: make([]float32, c.Space.Dim),
	}
	for query, point := range s.points {
		s.points[query] = c.AsSearched(point)
	}
	if first, end := segment.partitionsIn(share); k.hasGraphs() {
		err = check.graphs(ctx, stored, first, end)
	} else {
		err = segment.eachEntries(ctx, c, first, end, env.Memory, check.scan)
	}
	sums.Notes = append(sums.Notes, indexkind.Encode(check.found))
	return err
}

// count adds the live ones of some entries to the checksums.
func (c *segmentCheck) count(ids []uint64, codes []byte) {
	width := c.coder.CodeBytes()
	for i, id := range ids {
		if address, live := c.locate(id); live {
			c.sums.Entry(address, hashOf(c.coder, codes[i*width:][:width]))
		}
	}
}

// scan counts entries, and compares each with all queries that visit its partition.
func (c *segmentCheck) scan(partition int, ids []uint64, codes []byte) error {
	c.count(ids, codes)
	probes, width := c.visits[partition], c.coder.CodeBytes()
	for i := 0; i < len(ids) && len(probes) > 0; i++ {
		if address, live := c.locate(ids[i]); live {
			excess := c.coder.Decode(c.point, codes[i*width:][:width], partition)
			for _, p := range probes {
				c.offer(&c.found.Approximate[p.query][p.level], p.query, address, c.coder.Space.Distance(c.points[p.query], c.point)+excess)
			}
		}
	}
	return nil
}

// CheckRows also finds each query's true neighbours among the rows.
func (k kind) CheckRows(ctx context.Context, env indexkind.Env, stored indexkind.Stored, rows indexkind.Rows, sums *indexkind.Checksums) error {
	segment, c, err := k.openFor(ctx, stored, env.Type)
	if err != nil {
		return err
	}
	segment.close()
	s, err := newSearch(stored, c)
	if err != nil {
		return err
	}
	found := newAnswers(s.recallQueries)
	err = eachVector(c.Space, rows, func(address uint64, vector []byte, point []float32) {
		sums.Row(address, hashOf(c, vector))
		for query, from := range s.points {
			s.offer(&found.Exact[query], query, address, c.Space.Distance(from, point))
		}
	})
	sums.Notes = append(sums.Notes, indexkind.Encode(found))
	return err
}
