package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// eachSet runs a test or benchmark with each instruction set that the processor has.
func eachSet[T runner[T]](t T, run func(T)) { eachSetFrom(plainGo, t, run) }

// eachAssembly leaves out plain Go, which need not be compared with itself.
func eachAssembly(t *testing.T, run func(*testing.T)) { eachSetFrom(plainGo+1, t, run) }

type runner[T any] interface{ Run(string, func(T)) bool }

func eachSetFrom[T runner[T]](first instructionSet, t T, run func(T)) {
	defer func(before instructionSet) { inUse = before }(inUse)
	for inUse = first; inUse <= bestInstructionSet(); inUse++ {
		t.Run(inUse.String(), run)
	}
}

// eachSetAndDim runs a benchmark on each instruction set for each dimension.
func eachSetAndDim(b *testing.B, dims []int, run func(b *testing.B, random *rand.Rand, dim int)) {
	for _, dim := range dims {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			eachSet(b, func(b *testing.B) { run(b, rand.New(rand.NewPCG(1, 1)), dim) })
		})
	}
}

func normal(random *rand.Rand, n int, offset, scale float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(offset + scale*random.NormFloat64())
	}
	return values
}

var edges = []float32{
	0, float32(math.Copysign(0, -1)), 1, -1, 0.5, -2, 255, 256, 3e9, -3e9, 1e-20,
	math.SmallestNonzeroFloat32, -math.SmallestNonzeroFloat32, math.MaxFloat32, -math.MaxFloat32,
}

// withEdges returns normal values, and an edge value in about one place of eight.
func withEdges(random *rand.Rand, n int) []float32 {
	values := normal(random, n, 0, 1)
	for range n / 8 {
		values[random.IntN(n)] = edges[random.IntN(len(edges))]
	}
	return values
}

// bitsOf tells the two zeros apart, but not one NaN from another.
func bitsOf(values []float32) []uint32 {
	bits := make([]uint32, len(values))
	for i, v := range values {
		if bits[i] = math.Float32bits(v); math.IsNaN(float64(v)) {
			bits[i] = math.MaxUint32
		}
	}
	return bits
}
