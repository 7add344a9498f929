package kernel

import "math"

func distancePlain[T float32 | float64](a, b []float32) (sum T) {
	b = b[:len(a)]
	for i, v := range a {
		d := T(v) - T(b[i])
		sum += d * d
	}
	return sum
}

func dotPlain[T float32 | float64](a, b []float32) (sum T) {
	b = b[:len(a)]
	for i, v := range a {
		sum += T(v) * T(b[i])
	}
	return sum
}

func accumulatePlain(sums []float64, x []float32) {
	for i, v := range x {
		sums[i] += float64(v)
	}
}

func subtractPlain(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func scalePlain(dst, x []float32, factor float32) {
	for i, v := range x {
		dst[i] = v * factor
	}
}

// packPlain moves n rows into the frame, and stores each down a column of the tile.
func packPlain(tile, rows []float32, n, stride int, f frame) {
	for r := range n {
		for i, v := range rows[r*stride:][:len(f.centre)] {
			tile[i*tileRows+r] = f.move(v, i)
		}
	}
}

// nearestPlain scores a tile against up to blockSize packed centroids.
//
// A score is half the squared distance, with the centroid's number in place of
// its lowest byte. Positive floats sort as integers do, so one integer minimum
// then keeps both. What rounding makes negative is as good as zero, and wins.
func nearestPlain(tile, packed []float32, out *scores) {
	dim := len(tile) / tileRows
	for r := range tileRows {
		var norm float32
		for i := range dim {
			norm += tile[i*tileRows+r] * tile[i*tileRows+r]
		}
		out.norms[r] = norm / 2
	}
	for number := int32(0); len(packed) > 0; number, packed = number+groupSize, packed[groupSize*(dim+1):] {
		for r := 0; r < tileRows; r += 2 {
			first, second := scorePair(tile[r:], packed[groupSize:groupSize*(dim+1)])
			for c := range int32(groupSize) {
				out.best[r] = min(out.best[r], numbered(out.norms[r]+packed[c]-first[c], number+c))
				out.best[r+1] = min(out.best[r+1], numbered(out.norms[r+1]+packed[c]-second[c], number+c))
			}
		}
	}
}

func numbered(score float32, number int32) int32 {
	return int32(math.Float32bits(score))&^(blockSize-1) | number
}

// scorePair returns the dot products of two neighbouring columns with a group.
func scorePair(tile, group []float32) (first, second [groupSize]float32) {
	var a0, a1, a2, a3, b0, b1, b2, b3 float32
	for at := 0; len(group) >= groupSize; at, group = at+tileRows, group[groupSize:] {
		b, a := tile[at+1], tile[at]
		a0, a1, a2, a3 = a0+a*group[0], a1+a*group[1], a2+a*group[2], a3+a*group[3]
		b0, b1, b2, b3 = b0+b*group[0], b1+b*group[1], b2+b*group[2], b3+b*group[3]
	}
	return [groupSize]float32{a0, a1, a2, a3}, [groupSize]float32{b0, b1, b2, b3}
}
