// Package rabitq encodes vectors by RaBitQ, as Lance stores and searches them.
//
// A vector's offset from its centroid is rotated at random, and each component is
// rounded to one of 2^bits even levels around zero. A code is
//
//	signs   a bit for each component, which is set unless it is negative
//	add     float32
//	scale   float32
//	error   float32, which bounds the estimate from the signs
//
// and, with more than one bit,
//
//	extra   the other bits of each level
//	add     float32, for the whole levels
//	scale   float32
//
// Lance takes a query's distance as its distance from the centroid, plus add, plus
// scale times the dot product of the rotated query and the levels.
package rabitq

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// Quantizer is safe for concurrent use.
type Quantizer struct {
	rotation
	dim, extraBits int
	// factor is what the metric multiplies a dot product by: 2 for l2, and 1 for dot.
	factor float64
}

// New takes the result of [DrawSigns], and from 1 to 9 bits.
func New(signs []byte, bits int, dot bool) *Quantizer {
	q := &Quantizer{rotation: newRotation(signs), dim: len(signs) / rounds * 8, extraBits: bits - 1, factor: 2}
	if dot {
		q.factor = 1
	}
	return q
}

// ExtraBytes returns the size of a code's extra bits.
func (q *Quantizer) ExtraBytes() int { return q.paddedDim() / 8 * q.extraBits }

func (q *Quantizer) paddedDim() int { return (q.dim + blockDim - 1) / blockDim * blockDim }

// Encoder has the scratch space of one goroutine.
type Encoder struct {
	*Quantizer
	levels []float32
	extra  []byte
}

// NewEncoder returns an encoder.
func (q *Quantizer) NewEncoder() *Encoder {
	return &Encoder{q, make([]float32, q.dim), make([]byte, q.paddedDim())}
}

// confidence is how many standard deviations the error factor spans.
const confidence = 1.9

// Encode writes the code of an offset from a centroid, and overwrites the offset.
// The centroid is rotated already.
func (e *Encoder) Encode(code []byte, offset, centroid []float32) {
	square := kernel.Dot(offset, offset)
	length := math.Sqrt(square)
	kernel.Normalize(offset, offset) // so that nothing below overflows
	e.Rotate(offset)
	base := square
	if e.factor == 1 {
		base = 1 - length*kernel.Dot(offset, centroid)
	}
	// The factors follow from whatever levels are chosen. It returns their product with the offset.
	appendFactors := func() float64 {
		along, scale := kernel.Dot(offset, e.levels), 0.0
		if along > 0 {
			scale = -e.factor * length / along
		}
		code = appendFloat(appendFloat(code, base-scale*kernel.Dot(centroid, e.levels)), scale)
		return along
	}

	kernel.Levels(e.levels, offset, 0, 0)
	code = appendSigns(code[:0], offset)
	bound := 0.0
	if along := appendFactors(); along > 0 {
		bound = e.factor * length * confidence * math.Sqrt(max(float64(e.dim)/4/(along*along)-1, 0)/float64(e.dim-1))
	}
	if code = appendFloat(code, bound); e.extraBits == 0 {
		return
	}

	top := float32(int(1)<<e.extraBits - 1)
	kernel.Levels(e.levels, offset, e.bestScale(offset, top), top)
	for i, level := range e.levels {
		e.extra[i] = byte(int32(level+top+0.5)) & byte(top)
	}
	code = appendExtra(code, e.extra, e.extraBits)
	appendFactors()
}

// trials is how many scales are tried for each vector.
const trials = 8

// steps has the best size of a level for normal values, in standard deviations, for
// 2 to 9 bits (Max, "Quantizing for minimum distortion", and its continuation).
var steps = [...]float64{0.996, 0.586, 0.335, 0.188, 0.104, 0.0569, 0.0308, 0.0165}

// bestScale returns the scale at which the levels point most nearly as a unit vector does.
// Stock Lance sorts every scale at which a level changes, which gains little over a few tries.
func (e *Encoder) bestScale(unit []float32, top float32) (best float32) {
	var size uint32 // sizes sort as their bits do, which is quicker
	for _, bits := range arrow.GetData[uint32](arrow.GetBytes(unit)) {
		size = max(size, bits&math.MaxInt32)
	}
	largest := math.Float32frombits(size)
	if largest == 0 {
		return 0
	}
	// The best lies near the scale that just holds the largest component, or with few
	// levels near that which suits normal values.
	fitting, usual := float64((top+1)/largest), math.Sqrt(float64(e.dim))/steps[e.extraBits-1]
	slack := 1 / float64(top+1)
	low, high := fitting*(1-slack/2), fitting*(1+slack)
	if usual > fitting {
		const span = 0.15
		low, high = max(low, min(usual*(1-span), fitting*1.5)), min(usual*(1+span), fitting*(1+8*slack))
		low = min(low, high*(1-span))
	}
	var closest float32
	for trial := range trials {
		scale := float32(low + (high-low)*(float64(trial)+0.5)/trials)
		if along, square := kernel.LevelSums(unit, scale, top); along*along/square > closest {
			best, closest = scale, along*along/square
		}
	}
	return best
}

func appendFloat(code []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint32(code, math.Float32bits(float32(min(max(v, -math.MaxFloat32), math.MaxFloat32))))
}

func floatAt(code []byte) float64 {
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(code)))
}

// Decode sets point to the rotated vector that a code stands for. It returns what Lance's
// estimate adds to the squared distance from that point, or 0 under dot.
func (q *Quantizer) Decode(point []float32, code []byte, centroid []float32) float64 {
	signs, factors, extra := code[:q.dim/8], code[q.dim/8:], make([]byte, q.paddedDim())
	if q.extraBits > 0 {
		unpackExtra(extra, factors[12:], q.extraBits)
		factors = factors[12+q.ExtraBytes():]
	}
	step, middle := -floatAt(factors[4:])/q.factor, float64(int(1)<<q.extraBits)-0.5
	for i := range point {
		level := int(signs[i/8]>>(i%8)&1)<<q.extraBits | int(extra[i])
		point[i] = float32(step * (float64(level) - middle))
	}
	excess := floatAt(factors) - 2*kernel.Dot(point, centroid) - kernel.Dot(point, point)
	for i, v := range centroid {
		point[i] += v
	}
	if q.factor == 1 {
		return 0
	}
	return excess
}
