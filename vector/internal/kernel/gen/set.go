package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRegs  = 3 // registers across a tile's rows
	groupSize = 4 // centroids scored at once
	lineBytes = tileRegs * lanes * 4
	scoreMask = 0xffffff00
)

func setKernels() {
	nearest := map[width]func(){ymm: nearest256, zmm: nearest512}
	both("nearest", "func(tile *float32, dim int, packed *float32, groups int, numbers, best *int32, norms *float32)",
		func(w width) { nearest[w]() })
	pack()
}

func halfNorms(tile, norms Mem, dim reg.Register) {
	squares, line := ymm.zeros(tileRegs), Mem{Base: copyOf(tile.Base)}
	repeat("norm", copyOf(dim), 1, func() {
		for r, x := range ymm.load(line, tileRegs) {
			VFMADD231PS(x, x, squares[r])
		}
		advance(line, lineBytes)
	})
	half := ymm.constant(math.Float32bits(0.5))
	for _, square := range squares {
		VMULPS(half, square, square)
	}
	ymm.store(squares, norms)
}

func nearest256() {
	tile, packed, numbers, best, norms := pointer("tile"), pointer("packed"), pointer("numbers"), pointer("best"), pointer("norms")
	dim, groups := integer("dim"), integer("groups")
	halfNorms(tile, norms, dim)
	repeat("group", groups, 1, func() {
		scores := scoreGroup(tile, packed, norms, dim)
		keepBest(scores, numbers, best)
	})
}

// scoreGroup leaves twelve registers of scores, which is what hides the latency
// of two FMA units.
func scoreGroup(tile, packed, norms Mem, dim reg.Register) [][]reg.VecVirtual {
	scores, own := make([][]reg.VecVirtual, groupSize), ymm.load(norms, tileRegs)
	for c := range scores {
		scores[c] = ymm.vectors(tileRegs)
		bias := ymm.broadcast(packed.Offset(4 * c))
		for r, score := range scores[c] {
			VADDPS(bias, own[r], score)
		}
	}
	advance(packed, 4*groupSize)
	line, left := Mem{Base: copyOf(tile.Base)}, copyOf(dim)
	steps := func(label string, n int) {
		repeat(label, left, n, func() {
			for i := range n {
				x := ymm.load(line.Offset(i*lineBytes), tileRegs)
				for c := range scores {
					value := ymm.broadcast(packed.Offset(4 * (i*groupSize + c)))
					for r, score := range scores[c] {
						VFNMADD231PS(value, x[r], score)
					}
				}
			}
			advance(line, n*lineBytes)
			advance(packed, n*4*groupSize)
		})
	}
	steps("four", 4)
	steps("one", 1)
	return scores
}

// keepBest uses integer instructions only, which leave the FMA units free.
func keepBest(scores [][]reg.VecVirtual, numbers, best Mem) {
	mask := ymm.broadcast(ConstData("scoreMask", U32(scoreMask)))
	for c := range scores {
		number := ymm.broadcast(numbers.Offset(4 * c))
		for r, score := range scores[c] {
			VPAND(mask, score, score)
			VPOR(number, score, score)
			if c > 0 {
				VPMINSD(score, scores[0][r], scores[0][r])
			}
		}
	}
	for r, score := range scores[0] {
		VPMINSD(best.Offset(32*r), score, score)
		VMOVDQU(score, best.Offset(32*r))
	}
	advance(numbers, 4*groupSize)
}

func pack() {
	function("packSIMD", "func(tile, rows *float32, strideBytes, dim int, centre, scaleAndLimits *float32)")
	tile, rows, centre, factors := pointer("tile"), pointer("rows"), pointer("centre"), pointer("scaleAndLimits")
	stride := integer("strideBytes")
	scale, low, high := ymm.broadcast(factors), ymm.broadcast(factors.Offset(4)), ymm.broadcast(factors.Offset(8))
	repeat("block", integer("dim"), lanes, func() {
		block, row := ymm.vectors(lanes), Mem{Base: copyOf(rows.Base)}
		for _, x := range block {
			VMOVUPS(row, x)
			VSUBPS(centre, x, x)
			VMULPS(scale, x, x)
			VMAXPS(low, x, x)
			VMINPS(high, x, x)
			ADDQ(stride, row.Base)
		}
		for i, x := range transpose(block) {
			VMOVUPS(x, tile.Offset(i*lineBytes))
		}
		advance(tile, lanes*lineBytes)
		advance(rows, 32)
		advance(centre, 32)
	})
	finish()
}

func transpose(in []reg.VecVirtual) []reg.VecVirtual {
	pairs, quads, out := ymm.vectors(lanes), ymm.vectors(lanes), ymm.vectors(lanes)
	for i := 0; i < lanes; i += 2 {
		VUNPCKLPS(in[i+1], in[i], pairs[i])
		VUNPCKHPS(in[i+1], in[i], pairs[i+1])
	}
	for _, i := range []int{0, 1, 4, 5} {
		VSHUFPS(U8(0x44), pairs[i+2], pairs[i], quads[i+i%2])
		VSHUFPS(U8(0xee), pairs[i+2], pairs[i], quads[i+i%2+1])
	}
	for i := range 4 {
		VPERM2F128(U8(0x20), quads[i+4], quads[i], out[i])
		VPERM2F128(U8(0x31), quads[i+4], quads[i], out[i+4])
	}
	return out
}
