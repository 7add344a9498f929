package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHadamardAgreesWithItsTwin(t *testing.T) {
	eachAssembly(t, func(t *testing.T) {
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 3))
			n, at := 1<<(seed%15), random.IntN(20)
			got := normal(random, at+n+20, 0, 1)
			if seed < 15 {
				got = withEdges(random, len(got))
			}
			want := slices.Clone(got)
			Hadamard(got[at:][:n])
			hadamardPlain(want[at:][:n])
			require.Equal(t, bitsOf(want), bitsOf(got), "seed %d", seed)
		}
	})
}

func TestHadamardGivesTheColumnsOfSylvestersMatrix(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for column := range uint(256) {
			got, want := make([]float32, 256), make([]float32, 256)
			for row := range want {
				want[row] = float32(1 - 2*(bits.OnesCount(uint(row)&column)%2))
			}
			got[column] = 1
			Hadamard(got)
			require.Equal(t, want, got)
		}
		require.Panics(t, func() { Hadamard(make([]float32, 24)) })
	})
}

func TestLevelsRoundToTheMiddle(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		x := slices.Repeat([]float32{0, float32(math.Copysign(0, -1)), 0.49, 0.5, -1.4, 1.5, 3e9, -math.MaxFloat32}, 9)
		got := make([]float32, len(x))
		Levels(got, x, 2, 3)
		require.Equal(t, slices.Repeat([]float32{0.5, -0.5, 0.5, 1.5, -2.5, 3.5, 3.5, -3.5}, 9), got)
	})
}

func TestLevelSumsAreThoseOfLevels(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 4))
		for n := range 300 {
			x, levels, top := normal(random, n, 0, 1), make([]float32, n), float32(int(1)<<(n%9)-1)
			scale := top * random.Float32()
			levelsPlain(levels, x, scale, top)
			along, square := LevelSums(x, scale, top)
			require.InDelta(t, dotPlain[float64](x, levels), along, float64(along)/1e5, "length %d", n)
			require.InDelta(t, dotPlain[float64](levels, levels), square, float64(square)/1e5, "length %d", n)
		}
	})
}

func BenchmarkHadamard(b *testing.B) {
	eachSetAndDim(b, []int{32, 128, 512, 4096}, func(b *testing.B, _ *rand.Rand, dim int) {
		x := make([]float32, dim) // anything else would overflow
		for b.Loop() {
			Hadamard(x)
		}
	})
}

func BenchmarkLevels(b *testing.B) {
	benchmarkVectors(b, func(dst, x, _ []float32) { Levels(dst, x, 5, 15) })
}

func BenchmarkLevelSums(b *testing.B) {
	benchmarkVectors(b, func(_, x, _ []float32) { LevelSums(x, 5, 15) })
}

func BenchmarkMultiply(b *testing.B) {
	benchmarkVectors(b, func(dst, x, _ []float32) { Multiply(dst, x) })
}

func BenchmarkButterfly(b *testing.B) {
	benchmarkVectors(b, func(dst, _, _ []float32) { Butterfly(dst[:len(dst)/2], dst[len(dst)/2:]) })
}
