package kmeans

import (
	"context"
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
	finder, err := NewFinder(t.Context(), centroids, dim, geometry)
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

func TestResultDependsOnNeitherThreadsNorMemory(t *testing.T) {
	const dim = 9
	rows := blobs(1, 9000, dim, 50, 1)
	streamed := Points{Count: 9000, Dim: dim, Read: func(visit func([]float32)) error {
		for some := range slices.Chunk(rows, 101*dim) {
			visit(some)
		}
		return nil
	}}
	for _, geometry := range []Geometry{Nearest, Roughly, Aligned} {
		want := train(t, rows, dim, Options{K: 30, Geometry: geometry, Threads: 1})
		for _, memory := range []int64{0, 100_000, 1 << 20} {
			got, err := Train(t.Context(), streamed, Options{K: 30, Geometry: geometry, Threads: 7, Memory: memory})
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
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
	kernel.NewSet(centroids, dim, nil).Nearest(rows, dim, want)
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
		require.True(t, slices.Equal(make([]kernel.Match, len(trainer.matches)), trainer.matches), "no row is compared")
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Train(ctx, InMemory(blobs(1, 100, 2, 1, 0), 2), Options{K: 3, Threads: 1})
	require.ErrorIs(t, err, context.Canceled)
}
