package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func vectorKernels() {
	reduce("distanceSIMD", func(sum, a reg.VecVirtual, b Mem) {
		VSUBPS(b, a, a)
		VFMADD231PS(a, a, sum)
	})
	reduce("dotSIMD", func(sum, a reg.VecVirtual, b Mem) { VFMADD231PS(b, a, sum) })
	accumulate()
	combine("subtractSIMD", VSUBPS)
	combine("multiplySIMD", VMULPS)
	scale()
	butterfly()
}

// reduce sums a term over two vectors.
func reduce(name string, term func(sum, a reg.VecVirtual, b Mem)) {
	function(name, "func(a, b *float32, n int) float32")
	a, b, sums := pointer("a"), pointer("b"), ymm.zeros(4)
	ymm.each([]Mem{a, b}, func(w width, n int) {
		for i, x := range w.load(a, n) {
			term(sums[i], x, b.Offset(int(w)*i))
		}
	})
	Store(sumAcross(fold(sums)), ReturnIndex(0))
	finish()
}

// fold adds up four ymm, or two zmm in the same order, so that both round alike.
func fold(sums []reg.VecVirtual) reg.VecVirtual {
	halves := ymm.vectors(2)
	for i, half := range halves {
		if len(sums) == 4 {
			VADDPS(sums[2*i+1], sums[2*i], half)
			continue
		}
		VEXTRACTF64X4(U8(1), sums[i], half)
		VADDPS(half, sums[i].AsY(), half)
	}
	VADDPS(halves[1], halves[0], halves[0])
	return halves[0]
}

func accumulate() {
	function("accumulateSIMD", "func(sums *float64, x *float32, n int)")
	sums, x := pointer("sums"), pointer("x")
	repeat("block", integer("n"), lanes, func() {
		for i, wide := range ymm.vectors(2) {
			VCVTPS2PD(x.Offset(16*i), wide)
			VADDPD(sums.Offset(32*i), wide, wide)
			VMOVUPD(wide, sums.Offset(32*i))
		}
		advance(x, 32)
		advance(sums, 64)
	})
	finish()
}

func combine(name string, op func(...Op)) {
	function(name, "func(dst, a, b *float32, n int)")
	dst, a, b := pointer("dst"), pointer("a"), pointer("b")
	ymm.each([]Mem{dst, a, b}, func(w width, n int) {
		all := w.load(a, n)
		for i, x := range all {
			op(b.Offset(int(w)*i), x, x)
		}
		w.store(all, dst)
	})
	finish()
}

func scale() {
	function("scaleSIMD", "func(dst, x *float32, n int, factor float32)")
	dst, x, factor := pointer("dst"), pointer("x"), ymm.argument("factor")
	ymm.each([]Mem{dst, x}, func(w width, n int) {
		all := w.load(x, n)
		for _, v := range all {
			VMULPS(w.part(factor), v, v)
		}
		w.store(all, dst)
	})
	finish()
}

func butterfly() {
	function("butterflySIMD", "func(a, b *float32, n int)")
	a, b := pointer("a"), pointer("b")
	ymm.each([]Mem{a, b}, func(w width, n int) {
		all := append(w.load(a, n), w.load(b, n)...)
		w.butterflies(all, n)
		w.store(all[:n], a)
		w.store(all[n:], b)
	})
	finish()
}
