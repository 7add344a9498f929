package kernel

import (
	"math"
	"slices"
)

// limit keeps the squared length of any vector in a frame finite.
const limit = 1e16

// frame is where distances are worked out as |x|² + |c|² - 2x·c. That sum loses
// the distance far from the origin, and overflows or underflows at extreme
// magnitudes, so the frame has the centroids around zero and about one apart.
type frame struct {
	centre []float32
	scale  float32
}

// frameOf goes by medians, which a few wild centroids do not move.
func frameOf(centroids []float32, dim int) frame {
	k := len(centroids) / dim
	values := make([]float32, min(k, 15))
	chosen := func(i int) []float32 { return centroids[i*k/len(values)*dim:][:dim] }
	f := frame{centre: make([]float32, dim), scale: 1}
	for d := range f.centre {
		for i := range values {
			values[i] = chosen(i)[d]
		}
		slices.Sort(values)
		f.centre[d] = values[len(values)/2]
	}
	var spreads []float64
	for i := range values {
		if spread := Distance(chosen(i), f.centre); spread > 0 {
			spreads = append(spreads, spread)
		}
	}
	if slices.Sort(spreads); len(spreads) > 0 {
		_, exponent := math.Frexp(spreads[(len(spreads)-1)/2])
		f.scale = float32(math.Ldexp(1, min(max(-exponent/2, -126), 126)))
	}
	return f
}

// move returns component i of a vector in the frame.
func (f frame) move(v float32, i int) float32 {
	switch v = (v - f.centre[i]) * f.scale; {
	case v > limit:
		return limit
	case v < -limit:
		return -limit
	}
	return v
}

// round is move, to the nearest integer. Like the processor, it gives the least for one out of range.
func (f frame) round(v float32, i int) int32 {
	if v = (v - f.centre[i]) * f.scale; v >= 1<<31 || v < -1<<31 {
		return math.MinInt32
	}
	return int32(math.RoundToEven(float64(v)))
}
