package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetKernelsAgreeWithTheirTwins(t *testing.T) { eachAssembly(t, testSetKernels) }

func testSetKernels(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		dim, n, k := 1+random.IntN(80), 1+random.IntN(tileRows), 1+random.IntN(blockSize)
		stride := dim + random.IntN(3)
		rows, set := normal(random, (n-1)*stride+dim, 0, 1), NewSet(normal(random, k*dim, 0, 1), dim, nil, 1)

		tile, wantTile := make([]float32, dim*tileRows), make([]float32, dim*tileRows)
		pack(tile, rows, n, stride, set.frame)
		packPlain(wantTile, rows, n, stride, set.frame)
		require.Equal(t, wantTile, tile, "seed %d", seed)

		wild, wildTile := withEdges(random, len(rows)), make([]float32, len(tile))
		pack(wildTile, wild, n, stride, set.frame)
		packPlain(wantTile, wild, n, stride, set.frame)
		require.Equal(t, wantTile, wildTile, "seed %d", seed)

		var got scores
		for r := range got.best {
			got.best[r] = math.MaxInt32
		}
		want := got
		nearest(tile, set.packed, &got)
		nearestPlain(tile, set.packed, &want)
		for r := range n {
			require.InDelta(t, want.norms[r], got.norms[r], 1e-4, "seed %d", seed)
			require.InDelta(t, math.Float32frombits(uint32(want.best[r])), math.Float32frombits(uint32(got.best[r])), 1e-3, "seed %d", seed)
			if dim > 2 { // below that, near ties are common
				require.Equal(t, byte(want.best[r]), byte(got.best[r]), "seed %d", seed)
			}
		}
	}
}

func TestNearestAtAnyMagnitude(t *testing.T) { eachSet(t, testAnyMagnitude) }

func testAnyMagnitude(t *testing.T) {
	type shape func(random *rand.Rand, n, dim int) []float32
	plain := func(offset, scale float64) shape {
		return func(random *rand.Rand, n, dim int) []float32 { return normal(random, n*dim, offset, scale) }
	}
	mixed := func(offset, scale float64) shape {
		return func(random *rand.Rand, n, dim int) []float32 {
			return append(normal(random, (n-n/3)*dim, 0, 1), normal(random, n/3*dim, offset, scale)...)
		}
	}
	shapes := map[string]shape{
		"unit": plain(0, 1), "far": plain(1e5, 1), "huge": plain(0, 1e37), "tiny": plain(0, 1e-36), "equal": plain(3, 0),
		"two clouds": mixed(1e5, 1), "wild rows": mixed(0, 1e30),
	}
	for name, draw := range shapes {
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 1))
			dim, k := 1+random.IntN(40), 1+random.IntN(1<<(seed%11))
			if seed%2 == 0 {
				dim = (dim/roundedAlign + 1) * roundedAlign
			}
			centroids, rows, matches := draw(random, k, dim), draw(random, 50, dim), make([]Match, 50)
			NewSet(centroids, dim, nil, 1).NearestCarefully(rows, dim, matches)
			for r, match := range matches {
				row, least := rows[r*dim:][:dim], math.Inf(1)
				for c := range k {
					least = min(least, distancePlain[float64](row, centroids[c*dim:]))
				}
				require.InDelta(t, least, distancePlain[float64](row, centroids[match.Index*dim:]), least/100, "%s, seed %d", name, seed)
				require.InDelta(t, least, match.Distance, least/100, "%s, seed %d", name, seed)
			}
		}
	}
}

func TestRepeatedCentroidsAreMeasuredOnce(t *testing.T) {
	s := NewSet([]float32{3, 4, 1, 2, 3, 4, 1, 2, 1, 2}, 2, []float64{0, 1, 0, 0, 0}, 1)
	require.Equal(t, []int{0, 1, 3}, s.distinct())
	require.Equal(t, Match{Index: 0}, s.exact([]float32{3, 4}))
	require.Equal(t, Match{Index: 3}, s.exact([]float32{1, 2}))
}

func BenchmarkNearest(b *testing.B) {
	eachSetAndDim(b, []int{4, 8, 16, 128, 768}, func(b *testing.B, random *rand.Rand, dim int) {
		set, rows, out := NewSet(normal(random, 256*dim, 0, 1), dim, nil, 1), normal(random, 384*dim, 0, 1), make([]Match, 384)
		for b.Loop() {
			set.Nearest(rows, dim, out)
		}
		b.ReportMetric(float64(b.N*2*256*len(rows))/b.Elapsed().Seconds()/1e9, "GFLOPS")
	})
}
