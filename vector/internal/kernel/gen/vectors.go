package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func vectorKernels() {
	reduce("distance", func(sum, a reg.VecVirtual, b Mem) {
		VSUBPS(b, a, a)
		VFMADD231PS(a, a, sum)
	})
	reduce("dot", func(sum, a reg.VecVirtual, b Mem) { VFMADD231PS(b, a, sum) })
	both("accumulate", "func(sums *float64, x *float32, n int)", accumulate)
	combine("subtract", VSUBPS)
	combine("multiply", VMULPS)
	both("scale", "func(dst, x *float32, n int, factor float32)", scale)
	both("butterfly", "func(a, b *float32, n int)", butterfly)
}

// reduce sums a term over two vectors.
func reduce(name string, term func(sum, a reg.VecVirtual, b Mem)) {
	both(name, "func(a, b *float32, n int) (sum float32)", func(w width) {
		a, b := pointer("a"), pointer("b")
		w.sum([]string{"sum"}, []Mem{a, b}, func(w width, offset int, sums []reg.VecVirtual) {
			term(sums[0], w.load(a.Offset(offset), 1)[0], b.Offset(offset))
		})
	})
}

// sum returns some sums over the function's n floats. add takes the register at an offset
// from the pointers. A sum has 32 lanes at either width, so that both round alike.
func (w width) sum(results []string, pointers []Mem, add func(w width, offset int, sums []reg.VecVirtual)) {
	left, parts := integer("n"), make([][]reg.VecVirtual, 32/w.lanes())
	for i := range parts {
		parts[i] = w.zeros(len(results))
	}
	w.along("many", left, len(parts), pointers, func(w width, _ int) {
		for i, sums := range parts {
			add(w, int(w)*i, sums)
		}
	})
	sums := ymm.vectors(len(results))
	for s, sum := range sums {
		halves := ymm.vectors(2)
		for i, half := range halves {
			if w == ymm {
				VADDPS(parts[2*i+1][s], parts[2*i][s], half)
				continue
			}
			VEXTRACTF64X4(U8(1), parts[i][s], half)
			VADDPS(half, parts[i][s].AsY(), half)
		}
		VADDPS(halves[1], halves[0], sum)
	}
	ymm.along("one", left, 1, pointers, func(w width, _ int) { add(w, 0, sums) })
	for s, name := range results {
		Store(sumAcross(sums[s]), Return(name))
	}
}

func accumulate(w width) {
	sums, x := pointer("sums"), pointer("x")
	repeat("block", integer("n"), lanes, func() {
		for i, wide := range w.vectors(8 * lanes / int(w)) {
			VCVTPS2PD(x.Offset(int(w)/2*i), wide)
			VADDPD(sums.Offset(int(w)*i), wide, wide)
			VMOVUPD(wide, sums.Offset(int(w)*i))
		}
		advance(x, 4*lanes)
		advance(sums, 8*lanes)
	})
}

func combine(name string, op func(...Op)) {
	both(name, "func(dst, a, b *float32, n int)", func(w width) {
		dst, a, b := pointer("dst"), pointer("a"), pointer("b")
		w.each([]Mem{dst, a, b}, func(w width, n int) {
			all := w.load(a, n)
			for i, x := range all {
				op(b.Offset(int(w)*i), x, x)
			}
			w.store(all, dst)
		})
	})
}

func scale(w width) {
	dst, x, factor := pointer("dst"), pointer("x"), w.argument("factor")
	w.each([]Mem{dst, x}, func(w width, n int) {
		all := w.load(x, n)
		for _, v := range all {
			VMULPS(w.part(factor), v, v)
		}
		w.store(all, dst)
	})
}

func butterfly(w width) {
	a, b := pointer("a"), pointer("b")
	w.each([]Mem{a, b}, func(w width, n int) {
		all := append(w.load(a, n), w.load(b, n)...)
		w.butterflies(all, n)
		w.store(all[:n], a)
		w.store(all[n:], b)
	})
}
