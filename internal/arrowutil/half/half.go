// Package half converts float16 values. Arrow's own conversions do not round, and
// mishandle the subnormals, which are common in long unit vectors.
package half

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow/float16"
)

const (
	signBit      = 1 << 15
	exponentBits = 0x1f << 10
	// overflow lies halfway between the largest float16 and the next power of two.
	overflow = 65520
)

// Float32 returns the value of n.
func Float32(n float16.Num) float32 {
	bits := n.Uint16()
	if bits&exponentBits != 0 {
		return n.Float32()
	}
	size := float32(bits&^signBit) * 0x1p-24
	return math.Float32frombits(math.Float32bits(size) | uint32(bits&signBit)<<16)
}

// Nearest rounds v, with ties to even. A finite value that is too large does not fit.
func Nearest(v float64) (n float16.Num, fits bool) {
	sign, size := uint16(math.Float64bits(v)>>48)&signBit, math.Abs(v)
	switch {
	case math.IsNaN(v):
		return float16.FromBits(sign | exponentBits | 1<<9), true
	case size >= overflow:
		return float16.FromBits(sign | exponentBits), math.IsInf(v, 0)
	}
	exponent := max(int(math.Float64bits(size)>>52)-1023, -14)
	// The steps include the leading one, which carries into the exponent.
	steps := math.RoundToEven(size * math.Float64frombits(uint64(1023+10-exponent)<<52))
	return float16.FromBits(sign | uint16((exponent+14)<<10+int(steps))), true
}
