// Command gen writes the AVX2 kernels. Each has a Go twin in ../plain.go, which
// says what it computes.
package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	lanes     = 8
	tileRegs  = 3 // registers across a tile's rows
	groupSize = 4 // centroids scored at once
	lineBytes = tileRegs * lanes * 4
)

func main() {
	ConstraintExpr("!purego")
	nearest()
	pack()
	reduce("distanceAVX2", func(sum, a reg.VecVirtual, b Mem) {
		VSUBPS(b, a, a)
		VFMADD231PS(a, a, sum)
	})
	reduce("dotAVX2", func(sum, a reg.VecVirtual, b Mem) { VFMADD231PS(b, a, sum) })
	accumulate()
	rows512()
	Generate()
}

func function(name, signature string) {
	TEXT(name, NOSPLIT, signature)
	Pragma("noescape")
}

func finish() {
	VZEROUPPER()
	RET()
}

func pointer(name string) Mem { return Mem{Base: Load(Param(name), GP64())} }

func vectors(n int) []reg.VecVirtual {
	all := make([]reg.VecVirtual, n)
	for i := range all {
		all[i] = YMM()
	}
	return all
}

func zeros(n int) []reg.VecVirtual {
	all := vectors(n)
	for _, v := range all {
		VXORPS(v, v, v)
	}
	return all
}

func broadcast(from Mem) reg.VecVirtual {
	v := YMM()
	VBROADCASTSS(from, v)
	return v
}

func load(from Mem, n int) []reg.VecVirtual {
	all := vectors(n)
	for i, v := range all {
		VMOVUPS(from.Offset(32*i), v)
	}
	return all
}

func advance(m Mem, bytes int) { ADDQ(U32(bytes), m.Base) }

func copyOf(r reg.Register) reg.Register {
	c := GP64()
	MOVQ(r, c)
	return c
}

// repeat runs body while left is at least step, and takes step from it each time.
func repeat(label string, left reg.Register, step int, body func()) {
	CMPQ(left, U8(step))
	JL(LabelRef(label + "_end"))
	Label(label)
	body()
	SUBQ(U8(step), left)
	CMPQ(left, U8(step))
	JGE(LabelRef(label))
	Label(label + "_end")
}

func nearest() {
	half, mask := ConstData("half", F32(0.5)), ConstData("scoreMask", U32(0xffffff00))
	function("nearestAVX2", "func(tile *float32, dim int, packed *float32, groups int, numbers, best *int32, norms *float32)")
	tile, packed, numbers, best, norms := pointer("tile"), pointer("packed"), pointer("numbers"), pointer("best"), pointer("norms")
	dim, groups := Load(Param("dim"), GP64()), Load(Param("groups"), GP64())

	squares, line := zeros(tileRegs), Mem{Base: copyOf(tile.Base)}
	repeat("norm", copyOf(dim), 1, func() {
		for r, x := range load(line, tileRegs) {
			VFMADD231PS(x, x, squares[r])
		}
		advance(line, lineBytes)
	})
	factor := broadcast(half)
	for r, square := range squares {
		VMULPS(factor, square, square)
		VMOVUPS(square, norms.Offset(32*r))
	}

	repeat("group", groups, 1, func() {
		scores := scoreGroup(tile, packed, norms, dim)
		keepBest(scores, mask, numbers, best)
	})
	finish()
}

// scoreGroup leaves twelve registers of scores, which is what hides the latency
// of two FMA units.
func scoreGroup(tile, packed, norms Mem, dim reg.Register) [][]reg.VecVirtual {
	scores, own := make([][]reg.VecVirtual, groupSize), load(norms, tileRegs)
	for c := range scores {
		scores[c] = vectors(tileRegs)
		bias := broadcast(packed.Offset(4 * c))
		for r, score := range scores[c] {
			VADDPS(bias, own[r], score)
		}
	}
	advance(packed, 4*groupSize)
	line, left := Mem{Base: copyOf(tile.Base)}, copyOf(dim)
	steps := func(label string, n int) {
		repeat(label, left, n, func() {
			for i := range n {
				x := load(line.Offset(i*lineBytes), tileRegs)
				for c := range scores {
					value := broadcast(packed.Offset(4 * (i*groupSize + c)))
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
func keepBest(scores [][]reg.VecVirtual, maskAt, numbers, best Mem) {
	mask := broadcast(maskAt)
	for c := range scores {
		number := broadcast(numbers.Offset(4 * c))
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
	function("packAVX2", "func(tile, rows *float32, strideBytes, dim int, centre, scaleAndLimits *float32)")
	tile, rows, centre, factors := pointer("tile"), pointer("rows"), pointer("centre"), pointer("scaleAndLimits")
	stride := Load(Param("strideBytes"), GP64())
	scale, low, high := broadcast(factors), broadcast(factors.Offset(4)), broadcast(factors.Offset(8))
	repeat("block", Load(Param("dim"), GP64()), lanes, func() {
		block, row := vectors(lanes), Mem{Base: copyOf(rows.Base)}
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
	pairs, quads, out := vectors(lanes), vectors(lanes), vectors(lanes)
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

// reduce sums a term over the whole registers in two vectors.
func reduce(name string, term func(sum, a reg.VecVirtual, b Mem)) {
	function(name, "func(a, b *float32, n int) float32")
	a, b, left, sums := pointer("a"), pointer("b"), Load(Param("n"), GP64()), zeros(4)
	steps := func(label string, n int) {
		repeat(label, left, n*lanes, func() {
			for i, x := range load(a, n) {
				term(sums[i], x, b.Offset(32*i))
			}
			advance(a, 32*n)
			advance(b, 32*n)
		})
	}
	steps("four", 4)
	steps("one", 1)
	VADDPS(sums[1], sums[0], sums[0])
	VADDPS(sums[3], sums[2], sums[2])
	VADDPS(sums[2], sums[0], sums[0])
	sum, other := sums[0].AsX(), XMM()
	VEXTRACTF128(U8(1), sums[0], other)
	VADDPS(other, sum, sum)
	VMOVHLPS(sum, sum, other)
	VADDPS(other, sum, sum)
	VMOVSHDUP(sum, other)
	VADDSS(other, sum, sum)
	VZEROUPPER()
	Store(sum, ReturnIndex(0))
	RET()
}

func accumulate() {
	function("accumulateAVX2", "func(sums *float64, x *float32, n int)")
	sums, x := pointer("sums"), pointer("x")
	repeat("block", Load(Param("n"), GP64()), lanes, func() {
		for i, wide := range vectors(2) {
			VCVTPS2PD(x.Offset(16*i), wide)
			VADDPD(sums.Offset(32*i), wide, wide)
			VMOVUPD(wide, sums.Offset(32*i))
		}
		advance(x, 32)
		advance(sums, 64)
	})
	finish()
}
