package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// membersAtOnce makes sixteen registers of sums with a tile's two.
const membersAtOnce = 8

func rows512() {
	gather(zmm, transpose16)
	byteDotsVNNI()
	best512("bestBytesVNNI", false)
	best512("bestFloatsAVX512", true)
}

func transpose16(in []reg.VecVirtual) []reg.VecVirtual {
	pairs, quads, halves, out := zmm.vectors(16), zmm.vectors(16), zmm.vectors(16), zmm.vectors(16)
	for i := 0; i < 16; i += 2 {
		VPUNPCKLDQ(in[i+1], in[i], pairs[i])
		VPUNPCKHDQ(in[i+1], in[i], pairs[i+1])
	}
	for _, i := range []int{0, 1, 4, 5, 8, 9, 12, 13} {
		VPUNPCKLQDQ(pairs[i+2], pairs[i], quads[i+i%2])
		VPUNPCKHQDQ(pairs[i+2], pairs[i], quads[i+i%2+1])
	}
	for _, i := range []int{0, 1, 2, 3, 8, 9, 10, 11} {
		VSHUFI32X4(U8(0x88), quads[i+4], quads[i], halves[i])
		VSHUFI32X4(U8(0xdd), quads[i+4], quads[i], halves[i+4])
	}
	for i := range 8 {
		VSHUFI32X4(U8(0x88), halves[i+8], halves[i], out[i])
		VSHUFI32X4(U8(0xdd), halves[i+8], halves[i], out[i+8])
	}
	return out
}

// byteDotsVNNI adds 128 to the other rows to make them unsigned, and takes the excess off at the end.
func byteDotsVNNI() {
	function("byteDotsVNNI", "func(from, rows *uint32, stride int, ids *uint32, n int, excess int32, out *float32)")
	flip, excess := zmm.constant(0x80808080), XMM()
	VPBROADCASTD(Load(Param("excess"), GP32()), excess)
	eachRow(zmm, 64, func(sums []reg.VecVirtual, from Mem, rows []Mem) {
		own := zmm.load(from, 1)[0]
		for i, x := range zmm.vectors(len(sums)) {
			VPXORD(rows[i], flip, x)
			VPDPBUSD(own, x, sums[i])
		}
	}, func(totals reg.VecVirtual) { VPSUBD(excess, totals, totals) })
	finish()
}

// best512 reads up to seven rows and sums past the last member, and ignores them.
func best512(name string, floats bool) {
	function(name, "func(tile, members *uint32, stride, n int, own, biases *float32, sums *int32, best *float32)")
	tile, members, own, biases, sums, out := pointer("tile"), pointer("members"), pointer("own"), pointer("biases"), pointer("sums"), pointer("best")
	stride, n, number, triple := integer("stride"), integer("n"), GP64(), GP64()
	LEAQ(Mem{Base: stride}.Idx(stride, 2), triple)
	XORQ(number, number)
	flip, mask, minusTwo := zmm.constant(0x80808080), zmm.constant(1<<32-maxMembers), zmm.constant(0xc0000000)
	best := [][]reg.VecVirtual{zmm.vectors(kept), zmm.vectors(kept)}
	for _, ranks := range best {
		for _, v := range ranks {
			VMOVDQA32(zmm.constant(0x7f800000), v)
		}
	}

	Label("group")
	products := make([][]reg.VecVirtual, membersAtOnce)
	for m := range products {
		products[m] = zmm.vectors(2)
		VPXORD(products[m][0], products[m][0], products[m][0])
		if !floats { // the tile is taken as 128 more
			excess := ZMM()
			VPSLLD_BCST(U8(7), sums.Idx(number, 4).Offset(4*m), excess)
			VPSUBD(excess, products[m][0], products[m][0])
		}
		VMOVDQA32(products[m][0], products[m][1])
	}
	line, later := Mem{Base: copyOf(tile.Base)}, Mem{Base: GP64()}
	LEAQ(members.Idx(stride, 4), later.Base)
	repeat("word", copyOf(stride), 4, func() {
		x := zmm.vectors(2)
		for h := range x {
			if floats {
				VMOVUPS(line.Offset(64*h), x[h])
			} else {
				VPXORD(line.Offset(64*h), flip, x[h])
			}
		}
		for m := range products {
			base, value := []Mem{members, later}[m/4], ZMM()
			VPBROADCASTD([]Mem{base, base.Idx(stride, 1), base.Idx(stride, 2), base.Idx(triple, 1)}[m%4], value)
			for h, product := range products[m] {
				if floats {
					VFMADD231PS(value, x[h], product)
				} else {
					VPDPBUSD(value, x[h], product)
				}
			}
		}
		advance(line, 4*tileLanes)
		advance(members, 4)
		advance(later, 4)
	})
	LEAQ(later.Idx(triple, 1), members.Base)

	for m := range products {
		Comment(fmt.Sprint("member ", m))
		numbers := ZMM()
		VPBROADCASTD(number.As32(), numbers)
		for h, product := range products[m] {
			if !floats {
				VCVTDQ2PS(product, product)
			}
			score := ZMM()
			VBROADCASTSS(biases.Idx(number, 4), score)
			VADDPS(own.Offset(64*h), score, score)
			VFMADD231PS(minusTwo, product, score)
			VPTERNLOGD(U8(0xea), numbers, mask, score) // score & mask | numbers
			zmm.insert(best[h], score)
		}
		INCQ(number)
		CMPQ(number, n)
		JE(LabelRef("done"))
	}
	JMP(LabelRef("group"))

	Label("done")
	for h, ranks := range best {
		for rank, v := range ranks {
			VMOVUPS(v, out.Offset(4*tileLanes*rank+64*h))
		}
	}
	finish()
}
