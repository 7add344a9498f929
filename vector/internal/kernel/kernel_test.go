package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestElementwiseKernelsAgreeWithTheirTwins(t *testing.T) {
	type kernel func(a, b []float32)
	levels := func(of func(levels, x []float32, scale, top float32), scale, top float32) kernel {
		return func(a, b []float32) { of(a, b, scale, top) }
	}
	infinity := float32(math.Inf(1))
	twins := map[string][2]kernel{
		"subtract":       {func(a, b []float32) { Subtract(a, a, b) }, func(a, b []float32) { subtractPlain(a, a, b) }},
		"subtract from":  {func(a, b []float32) { Subtract(a, b, a) }, func(a, b []float32) { subtractPlain(a, b, a) }},
		"scale":          {func(a, b []float32) { scale(a, b, -1.7) }, func(a, b []float32) { scalePlain(a, b, -1.7) }},
		"multiply":       {Multiply, multiplyPlain},
		"butterfly":      {Butterfly, butterflyPlain},
		"signs":          {levels(Levels, 0, 0), levels(levelsPlain, 0, 0)},
		"levels":         {levels(Levels, 100, 255), levels(levelsPlain, 100, 255)},
		"infinite scale": {levels(Levels, infinity, 7), levels(levelsPlain, infinity, 7)},
	}
	eachAssembly(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 5))
		for n := range 170 {
			// What lies around the two vectors must not change.
			values, a, b := withEdges(random, 2*n+60), random.IntN(20), n+20+random.IntN(20)
			for name, pair := range twins {
				got, want := slices.Clone(values), slices.Clone(values)
				pair[0](got[a:][:n], got[b:][:n])
				pair[1](want[a:][:n], want[b:][:n])
				require.Equal(t, bitsOf(want), bitsOf(got), "%s, length %d", name, n)
			}
		}
	})
}

func TestSumsAgreeWithTheirTwins(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 6))
		for n := range 170 {
			a, b := normal(random, n+9, 0, 1)[1:][:n], normal(random, n+9, 0, 1)[:n]
			require.InDelta(t, distancePlain[float64](a, b), distance(a, b), 1e-3, "length %d", n)
			require.InDelta(t, dotPlain[float64](a, b), dot(a, b), 1e-3, "length %d", n)

			a, b = withEdges(random, n), withEdges(random, n)
			apart, square := distancePlain[float64](a, b), dotPlain[float64](a, a)
			require.InDelta(t, apart, Distance(a, b), apart/1e5, "length %d", n)
			require.InDelta(t, square, Dot(a, a), square/1e5, "length %d", n)

			got, want := make([]float64, n+9), make([]float64, n+9)
			for _, x := range [][]float32{a, b} {
				accumulate(got[:n], x)
				accumulatePlain(want, x)
			}
			require.Equal(t, want, got, "length %d", n)
		}
	})
}

// benchmarkVectors gives a kernel zeros to write to, and two normal vectors.
func benchmarkVectors(b *testing.B, kernel func(dst, x, y []float32)) {
	eachSetAndDim(b, []int{128, 768}, func(b *testing.B, random *rand.Rand, dim int) {
		dst, x, y := make([]float32, dim), normal(random, dim, 0, 1), normal(random, dim, 0, 1)
		for b.Loop() {
			kernel(dst, x, y)
		}
	})
}

func BenchmarkDistance(b *testing.B) {
	benchmarkVectors(b, func(_, x, y []float32) { Distance(x, y) })
}

func BenchmarkDot(b *testing.B) { benchmarkVectors(b, func(_, x, y []float32) { Dot(x, y) }) }

func BenchmarkSubtract(b *testing.B) { benchmarkVectors(b, Subtract) }

func BenchmarkNormalize(b *testing.B) {
	benchmarkVectors(b, func(dst, x, _ []float32) { Normalize(dst, x) })
}

func BenchmarkAccumulate(b *testing.B) {
	sums := make([]float64, 768)
	benchmarkVectors(b, func(_, x, _ []float32) { accumulate(sums[:len(x)], x) })
}
