package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	// A line of half a tile has a word for each of sixteen rows.
	halfLineBytes = 64
	// A line of a group has a word for each of its centroids.
	roundedGroupSize = 8
	groupLineBytes   = 4 * roundedGroupSize
	// wordsAtOnce divides the words of every row.
	wordsAtOnce = lanes / 2
)

func roundedKernels() {
	nearest := map[width]func(){ymm: nearestRounded256, zmm: nearestRounded512}
	both("nearestRounded", "func(tile *int32, words int, packed *int32, groups int, numbers, best *int32)", func(w width) { nearest[w]() })
	packRounded()
	accumulateRows()
}

// scoreRounded returns two registers of scores for each of n centroids of a group. The
// second register's rows are at the same place as the first's, but from other.
func (w width) scoreRounded(label string, n int, tile, other, group Mem, words reg.Register) [][]reg.VecVirtual {
	scores := make([][]reg.VecVirtual, n)
	for c := range scores {
		scores[c] = []reg.VecVirtual{w.broadcast(group.Offset(4 * c)), w.vector()}
		VMOVAPS(scores[c][0], scores[c][1])
	}
	at, line := GP64(), Mem{Base: GP64()}
	XORQ(at, at)
	LEAQ(group.Offset(groupLineBytes), line.Base)
	repeat(label, copyOf(words), wordsAtOnce, func() {
		for i := range wordsAtOnce {
			x := append(w.load(tile.Idx(at, 1).Offset(i*halfLineBytes), 1), w.load(other.Idx(at, 1).Offset(i*halfLineBytes), 1)...)
			for c := range scores {
				value := w.broadcast(line.Offset(i*groupLineBytes + 4*c))
				for r, score := range scores[c] {
					if w == zmm {
						VPDPWSSD(value, x[r], score)
						continue
					}
					pairs := YMM()
					VPMADDWD(value, x[r], pairs)
					VPADDD(pairs, score, score)
				}
			}
		}
		ADDQ(U32(wordsAtOnce*halfLineBytes), at)
		advance(line, wordsAtOnce*groupLineBytes)
	})
	return scores
}

// keepRounded numbers the scores, and lowers best to them.
func (w width) keepRounded(scores [][]reg.VecVirtual, numbers Mem, mask reg.VecVirtual, best []reg.VecVirtual) {
	for c := range scores {
		number := w.broadcast(numbers.Offset(4 * c))
		for r, score := range scores[c] {
			if w == zmm {
				VPTERNLOGD(U8(0xea), number, mask, score) // score & mask | number
			} else {
				VPAND(mask, score, score)
				VPOR(number, score, score)
			}
			VPMINSD(score, best[r], best[r])
		}
	}
}

// roundedSizes returns the bytes in half a tile and in a group.
func roundedSizes(words reg.Register) (half, group reg.Register) {
	half, group = GP64(), GP64()
	IMUL3Q(U8(halfLineBytes), words, half)
	IMUL3Q(U8(groupLineBytes), words, group)
	ADDQ(U8(groupLineBytes), group)
	return half, group
}

func nearestRounded512() {
	tile, packed, numbers, out, words := pointer("tile"), pointer("packed"), pointer("numbers"), pointer("best"), integer("words")
	half, group := roundedSizes(words)
	ADDQ(tile.Base, half)
	mask, best := zmm.constant(scoreMask), zmm.load(out, 2)
	repeat("group", integer("groups"), 1, func() {
		zmm.keepRounded(zmm.scoreRounded("line", roundedGroupSize, tile, Mem{Base: half}, packed, words), numbers, mask, best)
		ADDQ(group, packed.Base)
		advance(numbers, groupLineBytes)
	})
	zmm.store(best, out)
}

// nearestRounded256 has registers for half a tile and half a group at a time.
func nearestRounded256() {
	const n = roundedGroupSize / 2
	tile, out, words, halves := pointer("tile"), pointer("best"), integer("words"), GP64()
	half, group := roundedSizes(words)
	mask := ymm.constant(scoreMask)
	MOVQ(U32(2), halves)
	repeat("half", halves, 1, func() {
		packed, numbers, best := pointer("packed"), pointer("numbers"), ymm.load(out, 2)
		repeat("group", integer("groups"), 1, func() {
			for _, at := range []int{0, 4 * n} {
				scores := ymm.scoreRounded(fmt.Sprint("line", at), n, tile, tile.Offset(32), packed.Offset(at), words)
				ymm.keepRounded(scores, numbers.Offset(at), mask, best)
			}
			ADDQ(group, packed.Base)
			advance(numbers, groupLineBytes)
		})
		ymm.store(best, out)
		ADDQ(half, tile.Base)
		advance(out, halfLineBytes)
	})
}

// packRounded fills eight lanes. With fewer rows, it repeats the last.
func packRounded() {
	function("packRoundedAVX2", "func(tile *int32, rows, last *float32, strideBytes, dim int, centre *float32, scale float32, squares *float32)")
	tile, rows, last, centre, stride := pointer("tile"), pointer("rows"), pointer("last"), pointer("centre"), integer("strideBytes")
	scale, squares := ymm.argument("scale"), ymm.zeros(2)
	repeat("block", integer("dim"), lanes, func() {
		block, row := ymm.vectors(lanes), Mem{Base: copyOf(rows.Base)}
		for _, x := range block {
			VMOVUPS(row, x)
			VSUBPS(centre, x, x)
			VMULPS(scale, x, x)
			VCVTPS2DQ(x, x) // the least int32 if it is out of range, which makes for a large square
			ADDQ(stride, row.Base)
			CMPQ(row.Base, last.Base)
			CMOVQHI(last.Base, row.Base)
		}
		block = transpose(block)
		for i := 0; i < lanes; i += 2 {
			for j, square := range squares {
				x := YMM()
				VCVTDQ2PS(block[i+j], x)
				VFMADD231PS(x, x, square)
			}
			VPSLLD(U8(16), block[i+1], block[i+1])
			VPBLENDW(U8(0xaa), block[i+1], block[i], block[i])
			VMOVUPS(block[i], tile.Offset(i/2*halfLineBytes))
		}
		advance(tile, wordsAtOnce*halfLineBytes)
		for _, p := range []Mem{rows, last, centre} {
			advance(p, 32)
		}
	})
	VADDPS(squares[1], squares[0], squares[0])
	VMOVUPS(squares[0], pointer("squares"))
	finish()
}

// accumulateRows takes a Match for an index and eight more bytes.
func accumulateRows() {
	function("accumulateRowsAVX2", "func(sums *float64, rows *float32, dim int, indexes *int, n, first, end int)")
	sums, rows, indexes, dim := pointer("sums"), pointer("rows"), pointer("indexes"), integer("dim")
	first, end := integer("first"), integer("end")
	repeat("row", integer("n"), 1, func() {
		to, from := Mem{Base: GP64()}, Mem{Base: copyOf(rows.Base)}
		MOVQ(indexes, to.Base)
		CMPQ(to.Base, first)
		JL(LabelRef("next"))
		CMPQ(to.Base, end)
		JGE(LabelRef("next"))
		IMULQ(dim, to.Base)
		LEAQ(sums.Idx(to.Base, 8), to.Base)
		repeat("block", copyOf(dim), lanes, func() {
			for i, x := range ymm.vectors(2) {
				VCVTPS2PD(from.Offset(16*i), x)
				VADDPD(to.Offset(32*i), x, x)
				VMOVUPD(x, to.Offset(32*i))
			}
			advance(from, 32)
			advance(to, 64)
		})
		Label("next")
		LEAQ(rows.Idx(dim, 4), rows.Base)
		advance(indexes, 16)
	})
	finish()
}
