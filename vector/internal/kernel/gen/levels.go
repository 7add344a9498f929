package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func levelKernels() {
	hadamard(ymm)
	hadamard(zmm)
	both("levels", "func(levels, x *float32, n int, scale, top float32)", levels)
	both("levelSums", "func(x *float32, n int, scale, top float32) (along, square float32)", levelSums)
}

// butterflies does the stages of a Hadamard transform that pair whole registers,
// from those that are half apart.
func (w width) butterflies(all []reg.VecVirtual, half int) {
	for ; half < len(all); half *= 2 {
		for i := range all {
			if i&half == 0 {
				difference := w.vector()
				VSUBPS(all[i+half], all[i], difference)
				VADDPS(all[i+half], all[i], all[i])
				all[i+half] = difference
			}
		}
	}
}

// signs has 1 for the first lane of each pair that is half apart, and -1 for the second.
func (w width) signs(half int) reg.VecVirtual {
	table := GLOBL(w.name(fmt.Sprint("signs", half)), RODATA|NOPTR)
	for lane := range w.lanes() {
		DATA(4*lane, F32(1-2*(lane/half%2)))
	}
	return w.load(table, 1)[0]
}

// swapped exchanges the lanes that are half apart.
func (w width) swapped(x reg.VecVirtual, half int) reg.VecVirtual {
	v := w.vector()
	switch {
	case half == 1:
		VSHUFPS(U8(0xb1), x, x, v)
	case half == 2:
		VSHUFPS(U8(0x4e), x, x, v)
	case w == ymm:
		VPERM2F128(U8(1), x, x, v)
	case half == 4:
		VSHUFF32X4(U8(0xb1), x, x, v)
	default:
		VSHUFF32X4(U8(0x4e), x, x, v)
	}
	return v
}

// hadamard takes at least one register. It does the stages in the order of its twin,
// several in each pass over memory.
func hadamard(w width) {
	function(w.name("hadamard"), "func(x *float32, n int)")
	x, n, stride, end := pointer("x"), integer("n"), GP64(), GP64()
	LEAQ(x.Idx(n, 4), end)
	var signs []reg.VecVirtual
	for half := 1; half < w.lanes(); half *= 2 {
		signs = append(signs, w.signs(half))
	}
	at := Mem{Base: copyOf(x.Base)}
	XORQ(stride, stride)
	for _, count := range []int{8, 1} { // the first that fits takes all
		w.along(fmt.Sprint("first", count), n, count, []Mem{at}, func(w width, count int) {
			all := w.load(at, count)
			for stage, sign := range signs {
				for i, v := range all {
					all[i] = w.swapped(v, 1<<stage)
					VFMADD231PS(sign, v, all[i])
				}
			}
			w.butterflies(all, 1)
			w.store(all, at)
			MOVQ(U32(count*int(w)), stride)
		})
	}
	for _, radix := range []int{4, 2} {
		w.passes(x, stride, end, radix)
	}
	finish()
}

// passes combines radix transforms of stride bytes into one, while there are so many.
func (w width) passes(x Mem, stride, end reg.Register, radix int) {
	label := fmt.Sprint("radix", radix)
	Label(label)
	span := GP64()
	IMUL3Q(U8(radix), stride, span)
	at, triple := Mem{Base: GP64()}, GP64()
	LEAQ(x.Idx(span, 1), at.Base)
	CMPQ(at.Base, end)
	JA(LabelRef(label + "_done"))
	LEAQ(Mem{Base: stride}.Idx(stride, 2), triple)
	MOVQ(x.Base, at.Base)

	Label(label + "_block")
	places := []Mem{at, at.Idx(stride, 1), at.Idx(stride, 2), at.Idx(triple, 1)}[:radix]
	repeat(label+"_line", copyOf(stride), int(w), func() {
		all := w.vectors(radix)
		for i, place := range places {
			VMOVUPS(place, all[i])
		}
		w.butterflies(all, 1)
		for i, place := range places {
			VMOVUPS(all[i], place)
		}
		advance(at, int(w))
	})
	ADDQ(span, at.Base)
	SUBQ(stride, at.Base)
	CMPQ(at.Base, end)
	JB(LabelRef(label + "_block"))
	MOVQ(span, stride)
	JMP(LabelRef(label))
	Label(label + "_done")
}

// rounder holds the constants of sizeAndLevel.
type rounder struct{ scale, top, half, unsigned reg.VecVirtual }

func newRounder(w width) rounder {
	return rounder{w.argument("scale"), w.argument("top"), w.constant(math.Float32bits(0.5)), w.constant(math.MaxInt32)}
}

func (r rounder) sizeAndLevel(w width, x Op) (size, level reg.VecVirtual) {
	const towardZero = 0xb
	size, level = w.vector(), w.vector()
	VANDPS(x, w.part(r.unsigned), size)
	VMULPS(w.part(r.scale), size, level)
	VMINPS(w.part(r.top), level, level)
	if w == zmm {
		VRNDSCALEPS(U8(towardZero), level, level)
	} else {
		VROUNDPS(U8(towardZero), level, level)
	}
	VADDPS(w.part(r.half), level, level)
	return size, level
}

func levels(w width) {
	out, x, r := pointer("levels"), pointer("x"), newRounder(w)
	w.each([]Mem{out, x}, func(w width, n int) {
		for i, v := range w.load(x, n) {
			size, level := r.sizeAndLevel(w, v)
			VXORPS(size, v, v) // which leaves the sign
			VORPS(v, level, level)
			VMOVUPS(level, out.Offset(int(w)*i))
		}
	})
}

func levelSums(w width) {
	x, r := pointer("x"), newRounder(w)
	w.sum([]string{"along", "square"}, []Mem{x}, func(w width, offset int, sums []reg.VecVirtual) {
		size, level := r.sizeAndLevel(w, x.Offset(offset))
		VFMADD231PS(size, level, sums[0])
		VFMADD231PS(level, level, sums[1])
	})
}
