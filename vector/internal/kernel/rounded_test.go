package kernel

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRoundedKernelsAgreeWithTheirTwins(t *testing.T) {
	eachAssembly(t, func(t *testing.T) {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			dim, n, k := roundedAlign*(1+random.IntN(10)), 1+random.IntN(roundedTileRows), roundedGroupSize+random.IntN(blockSize-roundedGroupSize+1)
			stride := dim + random.IntN(3)
			set := newRounded(normal(random, k*dim, 0, 1), make([]float64, k), normal(random, dim, 0, 0.1), 1)
			rows := normal(random, (n-1)*stride+dim, 0, 1)
			rows[random.IntN(len(rows))] = edges[random.IntN(len(edges))]

			var got, want roundedScores
			tile, wantTile := make([]int32, dim/2*roundedTileRows), make([]int32, dim/2*roundedTileRows)
			packRounded(tile, rows, n, stride, set.frame, &got.squares)
			packRoundedPlain(wantTile, rows, n, stride, set.frame, &want.squares)
			got.best, want.best = noScores, noScores
			nearestRounded(tile, set.packed, &got.best)
			nearestRoundedPlain(wantTile, set.packed, &want.best)
			require.Equal(t, want.best[:n], got.best[:n], "seed %d", seed)
			require.InEpsilonSlice(t, want.squares[:n], got.squares[:n], 1e-5, "seed %d", seed)
		}
	})
}

func TestRoundingAnswersForAllButFarAndVeryNearRows(t *testing.T) {
	const dim, k, n = 16, 700, 100
	random := rand.New(rand.NewPCG(1, 2))
	centroids, rows, penalties := normal(random, k*dim, 50, 1), normal(random, n*dim, 50, 1), make([]float64, k)
	for c := 1; c < k; c++ {
		penalties[c] = 3 * random.Float64()
	}
	copy(rows[7*dim:], centroids[:dim])
	rows[40*dim+3], rows[41*dim], rows[99*dim+15] = 100, -math.MaxFloat32, 1e9
	eachSet(t, func(t *testing.T) {
		set, matches := NewSet(centroids, dim, penalties, 1), make([]Match, n)
		unsure := newRounded(centroids, penalties, set.frame.centre, 1).search(rows, dim, matches, leastCarefulScore, nil)
		require.Equal(t, []int{7, 40, 41, 99}, unsure)

		set.NearestCarefully(rows, dim, matches)
		for r, match := range matches {
			row, alone := rows[r*dim:][:dim], make([]Match, 1)
			least := set.exact(row).Distance
			require.InDelta(t, least, match.Distance, least/500, "row %d", r)
			require.InDelta(t, least, Distance(row, centroids[match.Index*dim:])+penalties[match.Index], least/500, "row %d", r)
			set.NearestCarefully(row, dim, alone)
			require.Equal(t, match, alone[0], "row %d depends on its neighbours", r)
		}
	})
}

func TestAccumulateRowsTakesOnlyItsOwnMatches(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		const k, n, first, end = 6, 40, 2, 5
		for dim := 1; dim < 90; dim++ {
			random := rand.New(rand.NewPCG(uint64(dim), 0))
			rows, matches, got, want := withEdges(random, n*dim), make([]Match, n), make([]float64, k*dim), make([]float64, k*dim)
			for r := range matches {
				if matches[r] = (Match{random.IntN(k), 1}); first <= matches[r].Index && matches[r].Index < end {
					accumulatePlain(want[matches[r].Index*dim:], rows[r*dim:][:dim])
				}
			}
			AccumulateRows(got, rows, dim, matches, first, end)
			require.Equal(t, want, got, "%d dimensions", dim)
		}
	})
}
