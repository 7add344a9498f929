//go:build (!amd64 && !arm64) || purego

package kernel

var instructionSetNames = []string{"Go"}

func bestInstructionSet() instructionSet { return plainGo }

func distance(a, b []float32) float32 { return distancePlain[float32](a, b) }

func dot(a, b []float32) float32 { return dotPlain[float32](a, b) }

func accumulate(sums []float64, x []float32) { accumulatePlain(sums, x) }

func subtract(dst, a, b []float32) { subtractPlain(dst, a, b) }

func scale(dst, x []float32, factor float32) { scalePlain(dst, x, factor) }

func multiply(x, factors []float32) { multiplyPlain(x, factors) }

func butterfly(a, b []float32) { butterflyPlain(a, b) }

func hadamard(x []float32) { hadamardPlain(x) }

func roundToLevels(levels, x []float32, scale, top float32) { levelsPlain(levels, x, scale, top) }

func levelSums(x []float32, scale, top float32) (along, square float32) {
	return levelSumsPlain(x, scale, top)
}

func pack(tile, rows []float32, n, stride int, f frame) { packPlain(tile, rows, n, stride, f) }

func nearest(tile, packed []float32, out *scores) { nearestPlain(tile, packed, out) }

func byteDots(r *Rows, from uint32, to []uint32, out []float32) { byteDotsPlain(r, from, to, out) }

func gather(tile []uint32, r *Rows, ids *[TileLanes]uint32) { gatherPlain(tile, r, ids) }

func bestMembers(t *Tile, members *Rows, first int, biases []float32) {
	bestMembersPlain(t, members, first, biases)
}
