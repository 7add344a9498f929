package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// nearest512 works on the same tiles and groups as nearest256, and rounds alike. A line of
// a tile would not fill two zmm, so a register has eight rows, each in two lanes, and
// meets a pair of centroids.
func nearest512() {
	twice := GLOBL("eachTwice", RODATA|NOPTR)
	for lane := range zmm.lanes() {
		DATA(4*lane, U32(lane/2))
	}
	tile, packed, numbers, best, norms := pointer("tile"), pointer("packed"), pointer("numbers"), pointer("best"), pointer("norms")
	dim, groups, stride, triple := integer("dim"), integer("groups"), GP64(), GP64()
	halfNorms(tile, norms, dim)
	LEAQ(Mem{Base: dim, Disp: 1}, stride)
	SHLQ(U8(4), stride)
	LEAQ(Mem{Base: stride}.Idx(stride, 2), triple)

	order := zmm.load(twice, 1)[0]
	doubled := func(line Mem) []reg.VecVirtual {
		all := zmm.vectors(tileRegs)
		for r, x := range all {
			VBROADCASTF64X4(line.Offset(32*r), x)
			VPERMPS(x, order, x)
		}
		return all
	}
	pair := func(from Mem) reg.VecVirtual {
		v := ZMM()
		VBROADCASTSD(from, v)
		return v
	}
	packedPair := func(p int) reg.VecVirtual {
		return pair([]Mem{packed, packed.Idx(stride, 1), packed.Idx(stride, 2), packed.Idx(triple, 1)}[p/2].Offset(8 * (p % 2)))
	}
	steps := func(label string, n int) {
		repeat(label, groups, n, func() {
			scores, own := make([][]reg.VecVirtual, 2*n), doubled(norms)
			for p := range scores {
				scores[p] = zmm.vectors(tileRegs)
				bias := packedPair(p)
				for r, score := range scores[p] {
					VADDPS(bias, own[r], score)
				}
			}
			advance(packed, 4*groupSize)
			line := Mem{Base: copyOf(tile.Base)}
			repeat(label+"_line", copyOf(dim), 1, func() {
				x := doubled(line)
				for p := range scores {
					value := packedPair(p)
					for r, score := range scores[p] {
						VFNMADD231PS(value, x[r], score)
					}
				}
				advance(line, lineBytes)
				advance(packed, 4*groupSize)
			})
			if n == 4 {
				ADDQ(triple, packed.Base)
			}

			mask := zmm.constant(scoreMask)
			for p := range scores {
				number := pair(numbers.Offset(8 * p))
				for r, score := range scores[p] {
					VPTERNLOGD(U8(0xea), number, mask, score) // score & mask | number
					if p > 0 {
						VPMINSD(score, scores[0][r], scores[0][r])
					}
				}
			}
			for r, score := range scores[0] {
				second, least := ZMM(), YMM()
				VPSRLQ(U8(32), score, second)
				VPMINSD(second, score, score)
				VPMOVQD(score, least)
				VPMINSD(best.Offset(32*r), least, least)
				VMOVUPS(least, best.Offset(32*r))
			}
			advance(numbers, 4*groupSize*n)
		})
	}
	steps("four", 4)
	steps("one", 1)
}
