package kernel

import "math"

// These serve RaBitQ. Their lengths are multiples of 8, except for those of Butterfly.

// Multiply multiplies x by factors, one by one.
func Multiply(x, factors []float32) { multiplyPlain(x, factors[:len(x)]) }

// Butterfly sets a and b to their sum and their difference. Their length is a multiple of 4.
func Butterfly(a, b []float32) { butterflyPlain(a, b[:len(a)]) }

// Hadamard applies the Walsh-Hadamard transform, unscaled. The length is a power of two.
func Hadamard(x []float32) { hadamardPlain(x) }

// Levels rounds each value times scale to the middle between two integers, but at
// most to top and a half, and keeps its sign.
func Levels(levels, x []float32, scale, top float32) { levelsPlain(levels[:len(x)], x, scale, top) }

// LevelSums returns the dot products of what [Levels] gives with x, and with itself.
func LevelSums(x []float32, scale, top float32) (along, square float32) {
	return levelSumsPlain(x, scale, top)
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
	return size, float32(min(int32(size*scale), int32(top))) + 0.5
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
