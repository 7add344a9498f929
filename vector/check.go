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
	visits, found := s.probes(c), newAnswers(s.recallQueries)
	for query, point := range s.points {
		s.points[query] = c.AsSearched(point)
	}
	point, width := make([]float32, c.Space.Dim), c.CodeBytes()
	err = segment.eachEntries(ctx, c, share, env.Memory, func(partition int, ids []uint64, codes []byte) error {
		probes := visits[partition]
		for i, id := range ids {
			address, live := locator.Locate(id)
			if !live {
				continue
			}
			code := codes[i*width:][:width]
			if sums.Entry(address, hashOf(c, code)); len(probes) > 0 {
				c.Decode(point, code, partition)
			}
			for _, p := range probes {
				s.offer(&found.Approximate[p.query][p.level], p.query, address, c.Space.Distance(s.points[p.query], point))
			}
		}
		return nil
	})
	sums.Notes = append(sums.Notes, indexkind.Encode(found))
	return err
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
