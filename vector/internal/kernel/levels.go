package kernel

import "math"

// These serve RaBitQ.

// Multiply multiplies x by factors, one by one.
func Multiply(x, factors []float32) { multiply(x, factors[:len(x)]) }

// Butterfly sets a and b to their sum and their difference.
func Butterfly(a, b []float32) { butterfly(a, b[:len(a)]) }

// Hadamard applies the Walsh-Hadamard transform, unscaled. The length is a power of two.
func Hadamard(x []float32) {
	if len(x)&(len(x)-1) != 0 { // the assembly would write past the end
		panic("kernel: the length of a Hadamard transform is not a power of two")
	}
	hadamard(x)
}

// Levels rounds each value times scale to the middle between two integers, but at
// most to top and a half, and keeps its sign. Neither scale nor top is negative.
func Levels(levels, x []float32, scale, top float32) { roundToLevels(levels[:len(x)], x, scale, top) }

// LevelSums returns the dot products of what [Levels] gives with x, and with itself.
func LevelSums(x []float32, scale, top float32) (along, square float32) {
	return levelSums(x, scale, top)
}

func multiplyPlain(x, factors []float32) {
	for i, factor := range factors {
		x[i] *= factor
	}
}

func butterflyPlain(a, b []float32) {
	for i, v := range a {
		a[i], b[i] = v+b[i], v-b[i]
	}
}

func hadamardPlain(x []float32) {
	for half := 1; half < len(x); half *= 2 {
		for at := 0; at < len(x); at += 2 * half {
			butterflyPlain(x[at:at+half], x[at+half:at+2*half])
		}
	}
}

const signBit = 1 << 31

func sizeAndLevel(v, scale, top float32) (size, level float32) {
	size = math.Float32frombits(math.Float32bits(v) &^ signBit)
	if scaled := size * scale; scaled < top {
		top = scaled
	}
	return size, float32(int32(top)) + 0.5
}

func levelsPlain(levels, x []float32, scale, top float32) {
	for i, v := range x {
		_, level := sizeAndLevel(v, scale, top)
		levels[i] = math.Float32frombits(math.Float32bits(level) | math.Float32bits(v)&signBit)
	}
}

func levelSumsPlain(x []float32, scale, top float32) (along, square float32) {
	for _, v := range x {
		size, level := sizeAndLevel(v, scale, top)
		along, square = along+size*level, square+level*level
	}
	return along, square
}
