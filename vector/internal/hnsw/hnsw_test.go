package hnsw

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

var usual = Options{M: 20, Candidates: 150, MaxLevels: 7, Threads: 2}

// shape describes rows around some centres, which lie so far apart for a spread of 1.
type shape struct {
	rows, dim, centres int
	apart              float64
	// distinct is the number of different rows, if not all are.
	distinct    int
	floats, dot bool
}

// draw returns the rows, followed by so many queries.
func (s shape) draw(queries int) Points {
	random := rand.New(rand.NewPCG(1, 2))
	points := Points{Rows: kernel.NewRows(s.rows+queries, s.dim, s.floats)}
	if s.dot {
		points.Biases = make([]float32, points.Len())
	}
	row, scale := make([]float32, s.dim), 40/(s.apart+1)
	for i := range points.Len() {
		if s.distinct > 0 && i >= s.distinct && i < s.rows {
			points.copyRow(i, points, random.IntN(s.distinct))
			continue
		}
		centre := rand.New(rand.NewPCG(random.Uint64N(uint64(s.centres)), 0))
		for d := range row {
			row[d] = float32(scale * (s.apart*centre.NormFloat64() + random.NormFloat64()))
		}
		points.Set(i, row)
	}
	return points
}

func requireSound(t *testing.T, g Graph, n int, o Options) {
	require.LessOrEqual(t, len(g.Levels), o.MaxLevels)
	require.Equal(t, n, g.Levels[0].Len())
	for number, level := range g.Levels {
		require.True(t, slices.IsSorted(level.Nodes))
		require.True(t, number == 0 || slices.Contains(level.Nodes, g.Entry))
		for i := range level.Len() {
			edges := slices.Sorted(slices.Values(level.At(i)))
			if len(edges) > 2*o.M+spareEdges || slices.Contains(edges, level.Node(i)) || len(slices.Compact(slices.Clone(edges))) < len(edges) {
				require.Fail(t, "bad edges", "node %d on level %d: %v", level.Node(i), number, edges)
			}
			if number > 0 {
				require.Subset(t, level.Nodes, edges)
			}
		}
	}
	everywhere := Search(Graph{g.Entry, g.Levels[:1]}, func(_ []uint32, out []float32) { clear(out) }, n+1, func(uint32) bool { return true })
	require.Len(t, everywhere, n, "some nodes cannot be reached")
}

func TestSearchesFindTheNearest(t *testing.T) {
	const queries, k = 100, 10
	for name, s := range map[string]shape{
		"overlapping": {rows: 6000, dim: 24, centres: 50, apart: 1.5},
		"islands":     {rows: 6000, dim: 24, centres: 60, apart: 12, floats: true},
		"flat":        {rows: 6000, dim: 3, centres: 1, floats: true},
		"copies":      {rows: 6000, dim: 24, centres: 50, apart: 1.5, distinct: 900},
		"dot":         {rows: 6000, dim: 24, centres: 50, apart: 1.5, dot: true},
	} {
		t.Run(name, func(t *testing.T) {
			points, unsorted := s.draw(queries), s.draw(queries)
			g, nodes, err := Build(t.Context(), points.prefix(s.rows), usual)
			require.NoError(t, err)
			requireSound(t, g, s.rows, usual)
			for i, node := range nodes {
				require.True(t, slices.Equal(unsorted.Bytes(i), points.Bytes(int(node))))
			}
			hits, compared, all := 0, 0, make([]float32, s.rows)
			for query := uint32(s.rows); int(query) < points.Len(); query++ {
				points.Distances(query, identity(s.rows), all)
				slices.Sort(all)
				distances := func(to []uint32, out []float32) {
					compared += len(to)
					points.Distances(query, to, out)
				}
				for _, found := range Search(g, distances, 40, func(uint32) bool { return true })[:k] {
					if found.Distance <= all[k-1] {
						hits++
					}
				}
			}
			require.Greater(t, float64(hits)/(queries*k), 0.97)
			require.Less(t, compared/queries, s.rows/6)
		})
	}
}

func TestAnySizeAndOptions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for n := 1; n < 1500; n += 1 + n/6 {
		s := shape{rows: n, dim: 1 + random.IntN(70), centres: 1 + random.IntN(9), apart: 30 * random.Float64(), floats: n%2 == 0, dot: n%3 == 0}
		if n%5 == 0 {
			s.distinct = 1 + random.IntN(n)
		}
		o := Options{M: 4 + random.IntN(30), MaxLevels: 1 + random.IntN(4), Threads: 1}
		o.Candidates = o.M + random.IntN(300)
		g, nodes, err := Build(t.Context(), s.draw(0), o)
		require.NoError(t, err)
		requireSound(t, g, n, o)

		o.Threads = 3
		again, nodesAgain, err := Build(t.Context(), s.draw(0), o)
		require.NoError(t, err)
		require.Equal(t, nodes, nodesAgain)
		require.Equal(t, g, again, "the number of threads changed the graph")
	}
}

func TestBuildStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := Build(ctx, shape{rows: 1000, dim: 8, centres: 1}.draw(0), usual)
	require.ErrorIs(t, err, context.Canceled)
}

func TestSmallest(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := range 60 {
		for k := range n + 1 {
			var keys []uint64
			for _, key := range random.Perm(n) {
				keys = append(keys, uint64(key))
			}
			least := slices.Sorted(slices.Values(smallest(keys, k)))
			require.Len(t, least, k)
			require.True(t, k == 0 || least[k-1] == uint64(k-1))
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	s := shape{rows: 100_000, dim: 128, centres: 1000, apart: 1}
	for b.Loop() {
		b.StopTimer()
		points := s.draw(0)
		b.StartTimer()
		_, _, err := Build(b.Context(), points, usual)
		require.NoError(b, err)
	}
}
