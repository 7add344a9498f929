package main

func vectorKernels() {
	reduce("distanceSIMD", func(sum, a, b vector) {
		fsub(a, a, b)
		fmla(sum, a, a)
	})
	reduce("dotSIMD", fmla)
	accumulate()
	combine("subtractSIMD", fsub)
	combine("multiplySIMD", fmul)
	scale()
	butterfly()
}

// reduce sums a term over two vectors.
func reduce(name string, term func(sum, a, b vector)) {
	function(name, "(a, b *float32, n int) (sum float32)", func() {
		a, b, sums := argument("a"), argument("b"), zeros(8)
		each(len(sums), []general{a, b}, func(n int) {
			x, y := load(a, 0, n), load(b, 0, n)
			for i := range n {
				term(sums[i], x[i], y[i])
			}
		})
		returnSum("sum", sums)
	})
}

func accumulate() {
	function("accumulateSIMD", "(sums *float64, x *float32, n int)", func() {
		sums, x := argument("sums"), argument("x")
		each(4, []general{x}, func(n int) {
			totals := load(sums, 0, 2*n)
			for i, v := range load(x, 0, n) {
				low := newVector()
				fcvtl(low, v)
				fcvtl2(v, v)
				fadd2d(totals[2*i], totals[2*i], low)
				fadd2d(totals[2*i+1], totals[2*i+1], v)
			}
			store(sums, 0, totals...)
			advance(32*n, sums)
		})
	})
}

func combine(name string, op func(d, a, b vector)) {
	function(name, "(dst, a, b *float32, n int)", func() {
		dst, a, b := argument("dst"), argument("a"), argument("b")
		each(4, []general{dst, a, b}, func(n int) {
			x, y := load(a, 0, n), load(b, 0, n)
			for i := range n {
				op(x[i], x[i], y[i])
			}
			store(dst, 0, x...)
		})
	})
}

func scale() {
	function("scaleSIMD", "(dst, x *float32, n int, factor float32)", func() {
		dst, x, factor := argument("dst"), argument("x"), floatArgument("factor")
		each(4, []general{dst, x}, func(n int) {
			all := load(x, 0, n)
			for _, v := range all {
				fmul(v, v, factor)
			}
			store(dst, 0, all...)
		})
	})
}

func butterfly() {
	function("butterflySIMD", "(a, b *float32, n int)", func() {
		a, b := argument("a"), argument("b")
		each(4, []general{a, b}, func(n int) {
			all := append(load(a, 0, n), load(b, 0, n)...)
			butterflies(all, n)
			store(a, 0, all[:n]...)
			store(b, 0, all[n:]...)
		})
	})
}
