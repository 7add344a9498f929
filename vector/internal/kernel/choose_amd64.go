//go:build !purego

package kernel

import (
	"slices"

	"golang.org/x/sys/cpu"
)

const lanes = 8

const (
	// avx2 includes FMA.
	avx2 instructionSet = iota + 1
	// avx512 includes VNNI. The first processors with AVX-512 lack it, and get avx2.
	// The generator knows its number.
	avx512
)

var instructionSetNames = []string{"Go", "AVX2", "AVX-512"}

func bestInstructionSet() instructionSet {
	switch has := &cpu.X86; {
	case !has.HasAVX2 || !has.HasFMA:
		return plainGo
	case !has.HasAVX512F || !has.HasAVX512DQ || !has.HasAVX512VL || !has.HasAVX512VNNI:
		return avx2
	}
	return avx512
}

func hadamardSIMD(x *float32, n int) {
	if inUse == avx512 && n >= 128 { // a shorter one does not fill the eight registers of the first pass
		hadamardAVX512(x, n)
		return
	}
	hadamardAVX2(x, n)
}

func byteDots(r *Rows, from uint32, to []uint32, out []float32) {
	switch own := &r.row(int(from))[0]; inUse {
	case avx512:
		byteDotsVNNI(own, &r.words[0], 4*r.width, &to[0], len(to), 128*r.sums[from], &out[0])
	case avx2:
		byteDotsAVX2(own, &r.words[0], 4*r.width, &to[0], len(to), &out[0])
	default:
		byteDotsPlain(r, from, to, out)
	}
}

func gather(tile []uint32, r *Rows, ids *[TileLanes]uint32) {
	switch inUse {
	case avx512:
		gatherAVX512(&tile[0], &r.words[0], 4*r.width, &ids[0])
	case avx2:
		gatherAVX2(&tile[0], &r.words[0], 4*r.width, &ids[0])
	default:
		gatherPlain(tile, r, ids)
	}
}

func bestMembers(t *Tile, members *Rows, first int, biases []float32) {
	switch rows, stride := &members.row(first)[0], 4*members.width; {
	case inUse == plainGo:
		bestMembersPlain(t, members, first, biases)
	case inUse == avx512 && members.floats:
		bestFloatsAVX512(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], nil, &t.best[0][0])
	case inUse == avx512:
		bestBytesVNNI(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &members.sums[first], &t.best[0][0])
	case members.floats:
		t.best = noMembers
		bestFloatsAVX2(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], nil, &t.best[0][0])
	default:
		// The room after the tile takes it and a group of members as int16s.
		t.best, t.words = noMembers, slices.Grow(t.words, 2*(TileLanes+spareRows)*members.width)
		wide := t.words[len(t.words):cap(t.words)]
		bestBytesAVX2(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &wide[0], &t.best[0][0])
	}
}

// roundingPays reports whether int16s are multiplied faster than floats.
func roundingPays() bool { return inUse != plainGo }

func packRounded(tile []int32, rows []float32, n, stride int, f frame, squares *[roundedTileRows]float32) {
	if inUse == plainGo {
		packRoundedPlain(tile, rows, n, stride, f, squares)
		return
	}
	_ = rows[(n-1)*stride+len(f.centre)-1]
	for r := 0; r < n; r += lanes {
		column := &tile[r/halfRows*len(tile)/2+r%halfRows]
		packRoundedAVX2(column, &rows[r*stride], &rows[(n-1)*stride], 4*stride, len(f.centre), &f.centre[0], f.scale, &squares[r])
	}
}

func nearestRounded(tile, packed []int32, best *[roundedTileRows]int32) {
	if inUse == plainGo {
		nearestRoundedPlain(tile, packed, best)
		return
	}
	words := len(tile) / roundedTileRows
	nearestRoundedSIMD(&tile[0], words, &packed[0], len(packed)/(roundedGroupSize*(words+1)), &numbers[0], &best[0])
}

func accumulateRows(sums []float64, rows []float32, dim int, matches []Match, first, end int) {
	const short = 64 // a call for each longer row costs little, and may use wider registers
	if inUse == plainGo || dim%lanes != 0 || dim > short || len(matches) == 0 {
		accumulateEach(sums, rows, dim, matches, first, end)
		return
	}
	accumulateRowsAVX2(&sums[0], &rows[0], dim, &matches[0].Index, len(matches), first, end)
}
