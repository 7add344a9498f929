package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// AVX2 multiplies int8s as int16s. VPMADDUBSW would take them as they are, but it saturates.

// membersAtOnce256 makes twelve registers of sums with the two across half a tile.
const membersAtOnce256 = 6

func rows256() {
	gather(ymm, transpose)
	byteDotsAVX2()
	best256("bestBytesAVX2", false)
	best256("bestFloatsAVX2", true)
}

func byteDotsAVX2() {
	function("byteDotsAVX2", "func(from, rows *uint32, stride int, ids *uint32, n int, out *float32)")
	eachRow(ymm, 32, func(sums []reg.VecVirtual, from Mem, rows []Mem) {
		for _, offset := range []int{0, 16} {
			own := YMM()
			VPMOVSXBW(from.Offset(offset), own)
			for i, x := range ymm.vectors(len(sums)) {
				VPMOVSXBW(rows[i].Offset(offset), x)
				VPMADDWD(own, x, x)
				VPADDD(x, sums[i], sums[i])
			}
		}
	}, func(reg.VecVirtual) {})
	finish()
}

// widen stores the even bytes as int16s, and after them the odd ones. Words keep their places.
func widen(label string, from, to Mem, stride reg.Register, rows int) {
	from, to, size := Mem{Base: copyOf(from.Base)}, Mem{Base: copyOf(to.Base)}, GP64()
	IMUL3Q(U8(rows), stride, size)
	repeat(label, copyOf(size), 64, func() {
		odd, even := ymm.load(from, 2), ymm.vectors(2)
		for i := range odd {
			VPSLLW(U8(8), odd[i], even[i])
			VPSRAW(U8(8), even[i], even[i])
			VPSRAW(U8(8), odd[i], odd[i])
		}
		ymm.store(even, to)
		ymm.store(odd, to.Idx(size, 1))
		advance(from, 64)
		advance(to, 64)
	})
}

// best256 reads up to five rows past the last member, and ignores them. For int8s, wide
// has room for twice the tile and twice a group of members. It expects best to be +Inf.
func best256(name string, floats bool) {
	function(name, "func(tile, members *uint32, stride, n int, own, biases *float32, wide *uint32, best *float32)")
	tile, members, stride, number := pointer("tile"), pointer("members"), integer("stride"), GP64()
	spilled, group := AllocLocal(membersAtOnce256*64), members
	XORQ(number, number)
	if !floats {
		wide := pointer("wide")
		widen("widen_tile", tile, wide, stride, tileLanes)
		tile, group = wide, Mem{Base: GP64()}
		IMUL3Q(U8(2*tileLanes), stride, group.Base)
		ADDQ(wide.Base, group.Base)
	}

	Label("group")
	if !floats {
		widen("widen_group", members, group, stride, membersAtOnce256)
	}
	for half := range 2 {
		ymm.store(products256(fmt.Sprint("half", half), tile.Offset(64*half), group, stride, floats), spilled)
		for i := range 2 {
			rank256(64*half+32*i, spilled.Offset(32*i), number)
		}
	}
	skip := GP64()
	IMUL3Q(U8(membersAtOnce256), stride, skip)
	ADDQ(skip, members.Base)
	ADDQ(U8(membersAtOnce256), number)
	CMPQ(number, integer("n"))
	JL(LabelRef("group"))
	finish()
}

// products256 returns two registers of dot products for each member of a group.
func products256(label string, tile, group Mem, stride reg.Register, floats bool) []reg.VecVirtual {
	products, line := ymm.zeros(2*membersAtOnce256), Mem{Base: GP64()}
	LEAQ(tile, line.Base)
	first, later := Mem{Base: copyOf(group.Base)}, Mem{Base: GP64()}
	pass := func(label string, add func(value, x, sum reg.VecVirtual)) {
		LEAQ(first.Idx(stride, 2), later.Base)
		ADDQ(stride, later.Base)
		repeat(label, copyOf(stride), 8, func() {
			for word := range 2 {
				x := ymm.load(line.Offset(4*tileLanes*word), 2)
				for m := range membersAtOnce256 {
					base := []Mem{first, later}[m/3].Offset(4 * word)
					value := ymm.broadcast([]Mem{base, base.Idx(stride, 1), base.Idx(stride, 2)}[m%3])
					add(value, x[0], products[2*m])
					add(value, x[1], products[2*m+1])
				}
			}
			advance(line, 8*tileLanes)
			advance(first, 8)
			advance(later, 8)
		})
	}
	if floats {
		pass(label, func(value, x, sum reg.VecVirtual) { VFMADD231PS(value, x, sum) })
		return products
	}
	addPairs := func(value, x, sum reg.VecVirtual) {
		pairs := YMM()
		VPMADDWD(value, x, pairs)
		VPADDD(pairs, sum, sum)
	}
	pass(label+"_even", addPairs)
	LEAQ(later.Idx(stride, 2), first.Base)
	pass(label+"_odd", addPairs)
	for _, product := range products {
		VCVTDQ2PS(product, product)
	}
	return products
}

// rank256 offers a group's members to the eight lanes at some byte of a line.
func rank256(offset int, products Mem, first reg.Register) {
	own, biases, out, n := ymm.load(pointer("own").Offset(offset), 1)[0], pointer("biases"), pointer("best").Offset(offset), integer("n")
	mask, minusTwo, number := ymm.constant(1<<32-maxMembers), ymm.constant(math.Float32bits(-2)), GP64()
	best, done := ymm.vectors(kept), fmt.Sprint("ranked", offset)
	for rank, v := range best {
		VMOVUPS(out.Offset(4*tileLanes*rank), v)
	}
	MOVQ(first, number)
	for m := range membersAtOnce256 {
		score, short := ymm.broadcast(biases.Idx(number, 4)), XMM()
		VADDPS(own, score, score)
		VFMADD231PS(products.Offset(64*m), minusTwo, score)
		VMOVD(number.As32(), short)
		VANDPS(mask, score, score)
		VORPS(ymm.broadcast(short), score, score)
		ymm.insert(best, score)
		INCQ(number)
		CMPQ(number, n)
		JE(LabelRef(done))
	}
	Label(done)
	for rank, v := range best {
		VMOVUPS(v, out.Offset(4*tileLanes*rank))
	}
}
