package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileLanes  = 32
	kept       = 4
	maxMembers = 1 << 10
)

// rowOffset returns the byte at which the row with the id at some place starts.
func rowOffset(id Mem, stride reg.Register) reg.GPVirtual {
	at := GP64()
	MOVLQZX(id, at)
	IMULQ(stride, at)
	return at
}

func gather(w width, transpose func([]reg.VecVirtual) []reg.VecVirtual) {
	function(w.name("gather"), "func(tile, rows *uint32, stride int, ids *uint32)")
	tile, rows, ids, stride := pointer("tile"), pointer("rows"), pointer("ids"), integer("stride")
	repeat("block", copyOf(stride), int(w), func() {
		for first := 0; first < tileLanes; first += w.lanes() {
			block := w.vectors(w.lanes())
			for i, x := range block {
				VMOVUPS(rows.Idx(rowOffset(ids.Offset(4*(first+i)), stride), 1), x)
			}
			for i, x := range transpose(block) {
				VMOVUPS(x, tile.Offset(4*(tileLanes*i+first)))
			}
		}
		advance(tile, int(w)*tileLanes)
		advance(rows, int(w))
	})
	finish()
}

// eachRow is the body of a byteDots. add takes step bytes of up to four rows, and
// correct may change their totals.
func eachRow(w width, step int, add func(sums []reg.VecVirtual, from Mem, rows []Mem), correct func(reg.VecVirtual)) {
	from, rows, ids, out := pointer("from"), pointer("rows"), pointer("ids"), pointer("out")
	stride, left := integer("stride"), integer("n")
	steps := func(label string, n int, store func(...Op)) {
		repeat(label, left, n, func() {
			sums, places, at := w.zeros(n), make([]Mem, n), GP64()
			for i := range places {
				places[i] = Mem{Base: rowOffset(ids.Offset(4*i), stride)}.Idx(at, 1)
				ADDQ(rows.Base, places[i].Base)
			}
			XORQ(at, at)
			Label(label + "_line")
			add(sums, from.Idx(at, 1), places)
			ADDQ(U8(step), at)
			CMPQ(at, stride)
			JL(LabelRef(label + "_line"))
			totals := w.sumFour(sums[0], sums[1%n], sums[2%n], sums[3%n])
			correct(totals)
			VCVTDQ2PS(totals, totals)
			store(totals, out)
			advance(ids, 4*n)
			advance(out, 4*n)
		})
	}
	steps("four", 4, VMOVUPS)
	steps("one", 1, VMOVSS)
}

// sumFour returns the sums across each of four registers, side by side.
func (w width) sumFour(a, b, c, d reg.VecVirtual) reg.VecVirtual {
	pair := func(x, y reg.VecVirtual, low, high func(...Op)) reg.VecVirtual {
		l, h := w.vector(), w.vector()
		low(y, x, l)
		high(y, x, h)
		VPADDD(h, l, l)
		return l
	}
	all := pair(pair(a, b, VPUNPCKLDQ, VPUNPCKHDQ), pair(c, d, VPUNPCKLDQ, VPUNPCKHDQ), VPUNPCKLQDQ, VPUNPCKHQDQ)
	if w == zmm {
		half := YMM()
		VEXTRACTI64X4(U8(1), all, half)
		VPADDD(all.AsY(), half, half)
		all = half
	}
	total := XMM()
	VEXTRACTI128(U8(1), all, total)
	VPADDD(all.AsX(), total, total)
	return total
}

// insert keeps the least scores of each lane in order.
func (w width) insert(best []reg.VecVirtual, score reg.VecVirtual) {
	for rank := kept - 1; rank > 0; rank-- {
		larger := w.vector()
		VMAXPS(score, best[rank-1], larger)
		VMINPS(larger, best[rank], best[rank])
	}
	VMINPS(score, best[0], best[0])
}
