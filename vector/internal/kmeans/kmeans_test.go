package kmeans

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// blobs returns rows with unit variance around centres that are spread apart.
func blobs(seed uint64, n, dim, centres int, spread float64) []float32 {
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make([]float32, n*dim)
	for r := range n {
		centre := rand.New(rand.NewPCG(uint64(r%centres), 1))
		for i := range dim {
			rows[r*dim+i] = float32(spread*centre.NormFloat64() + random.NormFloat64())
		}
	}
	return rows
}

func train(t *testing.T, rows []float32, dim int, o Options) []float32 {
	centroids, err := TrainInMemory(t.Context(), rows, dim, o)
	require.NoError(t, err)
	return centroids
}

func find(t *testing.T, rows, centroids []float32, dim int, geometry Geometry) []kernel.Match {
	matches := make([]kernel.Match, len(rows)/dim)
	finder, err := NewFinder(t.Context(), centroids, dim, geometry, 2)
	require.NoError(t, err)
	require.NoError(t, finder.Find(t.Context(), rows, matches, 2))
	return matches
}

func TestFindsSeparateClusters(t *testing.T) {
	for seed := range uint64(10) {
		rows := blobs(seed, 4000, 12, 20, 1000)
		var loss float64
		for _, match := range find(t, rows, train(t, rows, 12, Options{K: 20, Seed: seed, Threads: 2}), 12, Nearest) {
			loss += match.Distance
		}
		require.InDelta(t, 12, loss/4000, 0.5, "seed %d", seed)
	}
}

func streamed(rows []float32, dim int) Points {
	return Points{Count: len(rows) / dim, Dim: dim, Read: InMemory(rows, dim).Read}
}

func TestResultDependsOnNeitherThreadsNorMemory(t *testing.T) {
	for _, shape := range []struct{ n, dim, k int }{{900, 9, 30}, {20_000, 8, 16}, {1400, 512, 10}} {
		rows := blobs(1, shape.n, shape.dim, 50, 1)
		for _, geometry := range []Geometry{Nearest, Roughly, Aligned} {
			want := train(t, rows, shape.dim, Options{K: shape.k, Geometry: geometry, Threads: 1})
			for threads, memory := range map[int]int64{1: 0, 7: 2 * int64(len(rows)), 64: 1 << 30} {
				got, err := Train(t.Context(), streamed(rows, shape.dim), Options{K: shape.k, Geometry: geometry, Threads: threads, Memory: memory})
				require.NoError(t, err)
				require.True(t, slices.Equal(want, got), "%v on %d threads", shape, threads)
			}
		}
	}
}

func TestThinTakesOneRowFromEachStretch(t *testing.T) {
	const n, every = 100_000, 7 // more rows than one read takes
	numbers := make([]float32, n*every)
	for i := range numbers {
		numbers[i] = float32(i)
	}
	want, err := InMemory(numbers, 1).Thin(n, 3).load(1)
	require.NoError(t, err)
	for i, number := range want {
		if int(number)/every != i {
			require.Failf(t, "a row is out of place", "row %d is %v", i, number)
		}
	}
	got, err := streamed(numbers, 1).Thin(n, 3).load(5)
	require.NoError(t, err)
	require.True(t, slices.Equal(want, got))

	held, err := streamed(numbers, 1).hold(1<<30, 3)
	require.NoError(t, err)
	got, err = held.load(3)
	require.NoError(t, err)
	require.True(t, slices.Equal(numbers, got))
}

func TestAFailedReadEndsTraining(t *testing.T) {
	lost, rows := errors.New("lost"), InMemory(blobs(1, 5000, 2, 1, 0), 2)
	points := Points{Count: rows.Count, Dim: 2, Read: func(some []float32, first int) error {
		if first+len(some)/2 > 4000 {
			return lost
		}
		return rows.Read(some, first)
	}}
	for _, memory := range []int64{0, 1 << 20} {
		_, err := Train(t.Context(), points, Options{K: 3, Threads: 4, Memory: memory})
		require.ErrorIs(t, err, lost)
	}
}

func TestEmptyClustersAreRefilled(t *testing.T) {
	// So many seeds are plain random rows, and half of them the same one.
	rows := append(make([]float32, 6000*4), blobs(1, 6000, 4, 1, 0)...)
	used := map[int]bool{}
	for _, match := range find(t, rows, train(t, rows, 4, Options{K: 1100, Threads: 2}), 4, Nearest) {
		used[match.Index] = true
	}
	require.Greater(t, len(used), 1090)
}

func TestAClusterOutlastsTheBatchesThatLackItsRows(t *testing.T) {
	trainer := trainer{Options: Options{K: 2}, dim: 1, centroids: []float32{0, 100}, clusters: []cluster{{9, 9}, {1, 0}}, spared: make([]int, 2)}
	require.False(t, trainer.refill(4))
	trainer.clusters[1].rows = 0
	require.Equal(t, []bool{false, false, false, true}, []bool{trainer.refill(4), trainer.refill(4), trainer.refill(4), trainer.refill(4)})
}

func TestBatchesCoverSortedAndAlternatingRowsAlike(t *testing.T) {
	numbers, dealt := make([]float32, 4007), []float32{}
	for i := range numbers {
		numbers[i] = float32(i)
	}
	for _, batch := range InMemory(numbers, 1).deal(4, 2, 0) {
		rows, err := batch.load(3)
		require.NoError(t, err)
		odd := 0
		for i, row := range rows {
			require.Equal(t, i/2, int(row)/8)
			odd += int(row) / 2 % 2
		}
		require.InDelta(t, 500, odd, 100)
		dealt = append(dealt, rows...)
	}
	slices.Sort(dealt)
	require.Equal(t, numbers[:4000], dealt)
}

func TestAlignedIsTheLargestDotProduct(t *testing.T) {
	rows, centroids := blobs(1, 300, 10, 1, 0), blobs(2, 70, 10, 1, 0)
	for r, match := range find(t, rows, centroids, 10, Aligned) {
		row := rows[r*10:][:10]
		for c := range slices.Chunk(centroids, 10) {
			require.LessOrEqual(t, kernel.Dot(row, c), kernel.Dot(row, centroids[match.Index*10:])+1e-2)
		}
	}
}

func TestTreeNearlyAlwaysFindsTheNearest(t *testing.T) {
	const dim, n = 16, 1000
	rows, centroids := blobs(1, n, dim, 100, 1), blobs(2, 20_000, dim, 100, 1)
	want, right := make([]kernel.Match, n), 0
	kernel.NewSet(centroids, dim, nil, 1).Nearest(rows, dim, want)
	for r, match := range find(t, rows, centroids, dim, Nearest) {
		if match.Index == want[r].Index {
			right++
		}
	}
	require.Greater(t, right, n*97/100)
}

func TestARoundStopsWhenCancelled(t *testing.T) {
	for _, k := range []int{3, maxExact + 1} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		rows := blobs(1, 2*maxExact, 2, 1, 0)
		trainer := trainer{Options: Options{K: k, Threads: 1}, dim: 2, centroids: rows[:2*k], sums: make([]float64, 2*k), clusters: make([]cluster, k)}
		_, err := trainer.assign(ctx, InMemory(rows, 2))
		require.ErrorIs(t, err, context.Canceled)
		for _, s := range trainer.stretches {
			require.True(t, slices.Equal(make([]kernel.Match, len(s.matches)), s.matches), "no row is compared")
		}
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Train(ctx, InMemory(blobs(1, 100, 2, 1, 0), 2), Options{K: 3, Threads: 1})
	require.ErrorIs(t, err, context.Canceled)
}
