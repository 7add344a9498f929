package indexjob

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func sum(sizes []int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}

// smallestLargestRun tries every way to cut.
func smallestLargestRun(sizes []int64, k int) int64 {
	if k == 1 {
		return sum(sizes)
	}
	best := int64(math.MaxInt64)
	for n := 1; n <= len(sizes)-k+1; n++ {
		best = min(best, max(sum(sizes[:n]), smallestLargestRun(sizes[n:], k-1)))
	}
	return best
}

func TestEvenCutsAreTheBestThereAre(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		sizes := make([]int64, 1+r.IntN(10))
		for i := range sizes {
			sizes[i] = r.Int64N(1 << r.IntN(8))
		}
		k := 1 + r.IntN(len(sizes))
		ends := evenCuts(sizes, k)
		require.Len(t, ends, k, "seed %d", seed)
		require.Equal(t, len(sizes), ends[k-1], "seed %d", seed)
		start, largest := 0, int64(0)
		for _, end := range ends {
			require.Greater(t, end, start, "seed %d", seed)
			start, largest = end, max(largest, sum(sizes[start:end]))
		}
		require.Equal(t, smallestLargestRun(sizes, k), largest, "seed %d", seed)
	}
	require.Equal(t, []int{2, 4, 6, 8, 10, 13}, evenCuts(slices.Repeat([]int64{5}, 13), 6))
}

func TestYearsOfRefreshesLeaveFewSegmentsAndMergeLittle(t *testing.T) {
	const daily, days = 100_000, 1000
	segments, merged := []int64{2 * rowsPerSegment}, int64(0)
	for range days {
		taken, rows := absorbable(segments, daily), int64(daily)
		slices.Sort(taken)
		for _, i := range slices.Backward(taken) {
			rows += segments[i]
			segments = slices.Delete(segments, i, i+1)
		}
		segments, merged = append(segments, rows), merged+rows-daily
		require.LessOrEqual(t, len(segments), maxSmallSegments+1)
	}
	require.Equal(t, int64(2*rowsPerSegment), segments[0])
	require.Less(t, merged, int64(10*daily*days))
}

func TestDefaultSegmentCount(t *testing.T) {
	require.Equal(t, 1, defaultSegmentCount(0, 8))
	require.Equal(t, 1, defaultSegmentCount(250_000_000, 36))
	require.Equal(t, 40, defaultSegmentCount(10_000_000_000, 36))
	require.Equal(t, 3, defaultSegmentCount(250_000_000, 3072))
}

func TestOneSegmentGivesEveryThreadRanges(t *testing.T) {
	require.Equal(t, 64, Build{Segments: 1, Threads: 64}.rangeCount(20_000_000, 1<<28))
	require.Equal(t, 1, Build{Segments: 1, Threads: 64}.rangeCount(1000, 1<<14))
}
