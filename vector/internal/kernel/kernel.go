// Package kernel holds the arithmetic that vector indexes spend their time in.
// It runs in assembly on arm64, and on amd64 with AVX2 or better. Elsewhere, and
// under the purego tag, it runs in plain Go. Sums of floats round differently
// between those three, so nothing may depend on two workers getting the same bits.
package kernel

//go:generate go run -C gen . -out ../kernel_amd64.s -stubs ../kernel_amd64.go -pkg kernel
//go:generate go run -C gen ./neon

import "math"

// trusted reports whether a float32 sum has neither overflowed nor underflowed.
func trusted(sum float32) bool {
	size := math.Abs(float64(sum))
	return size > 1e-30 && size < 1e38
}

// Distance returns the squared distance of two vectors of any magnitude.
func Distance(a, b []float32) float64 {
	if sum := distance(a, b[:len(a)]); trusted(sum) {
		return float64(sum)
	}
	return distancePlain[float64](a, b)
}

// Dot returns the dot product of two vectors of any magnitude. It is finite if
// all their components are.
func Dot(a, b []float32) float64 {
	if sum := dot(a, b[:len(a)]); trusted(sum) {
		return float64(sum)
	}
	return dotPlain[float64](a, b)
}

// AccumulateRows adds each row to the sums of its match, if that is from first to end.
func AccumulateRows(sums []float64, rows []float32, dim int, matches []Match, first, end int) {
	accumulateRows(sums[:end*dim], rows[:len(matches)*dim], dim, matches, first, end)
}

func accumulateEach(sums []float64, rows []float32, dim int, matches []Match, first, end int) {
	for r, match := range matches {
		if c := match.Index; c >= first && c < end {
			accumulate(sums[c*dim:][:dim], rows[r*dim:][:dim])
		}
	}
}

// Subtract sets dst to a - b.
func Subtract(dst, a, b []float32) { subtract(dst, a[:len(dst)], b[:len(dst)]) }

// Normalize sets dst to x at unit length, or to zero if x is zero.
func Normalize(dst, x []float32) {
	factor := 0.0
	if square := Dot(x, x); square > 0 {
		factor = 1 / math.Sqrt(square)
	}
	dst = dst[:len(x)]
	if short := float32(factor); trusted(short) {
		scale(dst, x, short)
		return
	}
	for i, v := range x {
		dst[i] = float32(float64(v) * factor)
	}
}
