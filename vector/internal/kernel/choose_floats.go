//go:build !amd64 || purego

package kernel

// roundingPays is false, since NEON multiplies no more int16s than floats.
func roundingPays() bool { return false }

func packRounded(tile []int32, rows []float32, n, stride int, f frame, squares *[roundedTileRows]float32) {
	packRoundedPlain(tile, rows, n, stride, f, squares)
}

func nearestRounded(tile, packed []int32, best *[roundedTileRows]int32) {
	nearestRoundedPlain(tile, packed, best)
}

func accumulateRows(sums []float64, rows []float32, dim int, matches []Match, first, end int) {
	accumulateEach(sums, rows, dim, matches, first, end)
}
