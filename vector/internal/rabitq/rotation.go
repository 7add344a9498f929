package rabitq

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

const rounds = 4

// SignBytes returns the size of a rotation: a bit for each component in each round.
func SignBytes(dim int) int { return rounds * dim / 8 }

// DrawSigns returns a random rotation. The dimension is a multiple of 8.
func DrawSigns(dim int, seed uint64) []byte {
	random, signs := rand.New(rand.NewPCG(seed, uint64(dim))), make([]byte, SignBytes(dim))
	for i := range signs {
		signs[i] = byte(random.Uint32())
	}
	return signs
}

// rotation flips signs and applies a Hadamard transform, in each of some rounds. Unless
// the dimension is a power of two, the transform takes the first and the last components
// by turns, and then the two halves of the vector are mixed.
type rotation struct {
	// factors has each round's signs, times the scale that keeps a vector's length.
	factors [rounds][]float32
	window  int
}

func newRotation(signs []byte) rotation {
	dim := len(signs) / rounds * 8
	r := rotation{window: 1 << (bits.Len(uint(dim)) - 1)}
	for round := range r.factors {
		for i := range dim {
			factor := 1 - 2*float64(signs[(round*dim+i)/8]>>(i%8)&1)
			if start := r.start(round, dim); i >= start && i < start+r.window {
				factor /= math.Sqrt(float64(r.window))
			}
			if r.window < dim {
				factor /= math.Sqrt2
			}
			r.factors[round] = append(r.factors[round], float32(factor))
		}
	}
	return r
}

func (r *rotation) start(round, dim int) int { return round % 2 * (dim - r.window) }

// Rotate works in place.
func (r *rotation) Rotate(x []float32) {
	for round, factors := range r.factors {
		kernel.Multiply(x, factors)
		if kernel.Hadamard(x[r.start(round, len(x)):][:r.window]); r.window < len(x) {
			kernel.Butterfly(x[:len(x)/2], x[len(x)/2:])
		}
	}
}
