package rabitq

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

func normal(random *rand.Rand, dim int) []float32 {
	x := make([]float32, dim)
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

func TestRotationKeepsAnglesAndSpreadsAComponent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, dim := range []int{8, 24, 64, 120, 768, 4096} {
		r, a, b := newRotation(DrawSigns(dim, 0)), normal(random, dim), normal(random, dim)
		before, spike := kernel.Distance(a, b), make([]float32, dim)
		spike[dim-1] = 1
		for _, x := range [][]float32{a, b, spike} {
			r.Rotate(x)
		}
		require.InEpsilon(t, before, kernel.Distance(a, b), 1e-4)
		require.InEpsilon(t, 1, kernel.Dot(spike, spike), 1e-4)
		require.Less(t, float64(slices.Max(spike)), 5/math.Sqrt(float64(dim)))
	}
}

// The error of an estimated distance halves with each bit, and has no bias.
func TestEstimates(t *testing.T) {
	const dim, trials = 136, 400
	for bits := 1; bits <= 9; bits++ {
		random, q := rand.New(rand.NewPCG(2, 2)), New(DrawSigns(dim, 0), bits, false)
		code, point := make([]byte, dim/8+20+q.ExtraBytes()), make([]float32, dim)
		var sum, squares float64
		for range trials {
			centroid, offset, query := normal(random, dim), normal(random, dim), normal(random, dim)
			away := make([]float32, dim)
			kernel.Subtract(away, query, centroid)
			want := kernel.Distance(away, offset)
			q.Rotate(centroid)
			q.Rotate(query)
			q.NewEncoder().Encode(code, offset, centroid)
			excess := q.Decode(point, code, centroid)
			miss := (kernel.Distance(query, point) + excess - want) / (2 * math.Sqrt(2*dim))
			sum, squares = sum+miss, squares+miss*miss
		}
		deviation := math.Sqrt(squares / trials)
		require.Less(t, deviation, 1.9/float64(int(1)<<bits), "%d bits", bits)
		require.Less(t, math.Abs(sum/trials), deviation/5, "%d bits", bits)
	}
}

// The reference tries so many scales that it all but finds the best.
func TestScalesAreNearlyTheBest(t *testing.T) {
	for _, dim := range []int{128, 768} {
		for bits := 2; bits <= 9; bits++ {
			random, e := rand.New(rand.NewPCG(3, 3)), New(DrawSigns(dim, 0), bits, false).NewEncoder()
			top := float32(int(1)<<(bits-1) - 1)
			var ours, best float64
			for range 20 {
				unit := normal(random, dim)
				kernel.Normalize(unit, unit)
				squaredError := func(scale float32) float64 {
					kernel.Levels(e.levels, unit, scale, top)
					kernel.Normalize(e.levels, e.levels)
					return kernel.Distance(unit, e.levels)
				}
				scale, least := e.bestScale(unit, top), math.Inf(1)
				for step := -250; step <= 250; step++ {
					least = min(least, squaredError(scale*(1+float32(step)/500)))
				}
				ours, best = ours+squaredError(scale), best+least
			}
			require.Less(t, math.Sqrt(ours/best), 1+0.6/math.Sqrt(float64(dim)), "%d dimensions, %d bits", dim, bits)
		}
	}
}

func TestAVectorAtItsCentroid(t *testing.T) {
	q := New(DrawSigns(8, 0), 5, false)
	code, point, centroid := make([]byte, 21+q.ExtraBytes()), make([]float32, 8), normal(rand.New(rand.NewPCG(4, 4)), 8)
	q.NewEncoder().Encode(code, make([]float32, 8), centroid)
	require.Zero(t, q.Decode(point, code, centroid))
	require.Equal(t, centroid, point)
}

func TestPackingCanBeUndone(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for bits := 1; bits <= 8; bits++ {
		values, got := make([]byte, 2*blockDim), make([]byte, 2*blockDim)
		_, _ = random.Read(values)
		for i := range values {
			values[i] >>= 8 - bits
		}
		packed := appendExtra(nil, values, bits)
		require.Len(t, packed, len(values)*bits/8)
		unpackExtra(got, packed, bits)
		require.Equal(t, values, got)
	}
	for _, rows := range []int{2, 31, 32, 33, 100} {
		signs := make([]byte, 3*rows)
		_, _ = random.Read(signs)
		got := slices.Clone(signs)
		PackSigns(got, 3)
		require.NotEqual(t, signs, got)
		UnpackSigns(got, 3)
		require.Equal(t, signs, got)
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, dim := range []int{128, 768} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			random, e := rand.New(rand.NewPCG(5, 5)), New(DrawSigns(dim, 0), 5, false).NewEncoder()
			code, offset, centroid := make([]byte, dim/8+20+e.ExtraBytes()), normal(random, dim), normal(random, dim)
			for b.Loop() {
				e.Encode(code, offset, centroid)
			}
		})
	}
}
