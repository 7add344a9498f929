package main

import "math"

// butterflies does the stages of a Hadamard transform that pair whole registers,
// from those that are half apart. It replaces registers in all.
func butterflies(all []vector, half int) {
	for spare := newVector(); half < len(all); half *= 2 {
		for i := range all {
			if i&half == 0 {
				fsub(spare, all[i], all[i+half])
				fadd(all[i], all[i], all[i+half])
				all[i+half], spare = spare, all[i+half]
			}
		}
	}
}

// hadamard takes at least one register. It does the stages in the order of its twin,
// several in each pass over memory.
func hadamard() {
	function("hadamardSIMD", "(x *float32, n int)", func() {
		x, n, stride, end := argument("x"), argument("n"), newGeneral(), newGeneral()
		emit("ADD R%d<<2, R%d, R%d", n, x, end)
		plus, minus := math.Float32bits(1), math.Float32bits(-1)
		byOne, byTwo, at := constant(plus, minus), repeated(plus), copyOf(x)
		trn12d(byTwo, byTwo, repeated(minus))
		for _, count := range []int{16, 1} { // the first that fits takes all
			repeat(n, count*lanes, func() {
				all, swapped := load(at, 0, count), newVector()
				for _, v := range all {
					rev64(swapped, v)
					fmla(swapped, v, byOne)
					ext8(v, swapped, swapped)
					fmla(v, swapped, byTwo)
				}
				butterflies(all, 1)
				store(at, 0, all...)
				advance(16*count, at)
				emit("MOVD $%d, R%d", 16*count, stride)
			})
		}
		scope(func() { passes(x, stride, end, 2) })
		scope(func() { passes(x, stride, end, 1) })
	})
}

// passes does some stages at a time, on transforms of stride bytes, while so many are left.
func passes(x, stride, end general, stages int) {
	pass, block, done, at := newLabel(), newLabel(), newLabel(), newGeneral()
	label(pass)
	emit("ADD R%d<<%d, R%d, R%d", stride, stages, x, at)
	branch(at, "HI", end, done)
	emit("MOVD R%d, R%d", x, at)

	label(block)
	places := spaced(at, stride, 1<<stages)
	repeat(copyOf(stride), 16, func() {
		var all []vector
		for _, p := range places {
			all = append(all, load(p, 0, 1)...)
		}
		butterflies(all, 1)
		for i, p := range places {
			store(p, 0, all[i])
		}
		advance(16, places...)
	})
	emit("MOVD R%d, R%d", places[len(places)-1], at)
	branch(at, "LO", end, block)
	emit("LSL $%d, R%d", stages, stride)
	emit("B %s", pass)
	label(done)
}

// rounder returns the sizeAndLevel of the function's scale and top.
func rounder() func(x vector) (size, level vector) {
	scale, top, half := floatArgument("scale"), floatArgument("top"), repeated(math.Float32bits(0.5))
	return func(x vector) (size, level vector) {
		size, level = newVector(), newVector()
		fabs(size, x)
		fmul(level, size, scale)
		fminnm(level, level, top)
		frintz(level, level)
		fadd(level, level, half)
		return size, level
	}
}

func levels() {
	function("levelsSIMD", "(levels, x *float32, n int, scale, top float32)", func() {
		out, x, round, sign := argument("levels"), argument("x"), rounder(), repeated(1<<31)
		each(4, []general{out, x}, func(n int) {
			all := load(x, 0, n)
			for i, v := range all {
				_, all[i] = round(v)
				bit(all[i], v, sign)
			}
			store(out, 0, all...)
		})
	})
}

func levelSums() {
	function("levelSumsSIMD", "(x *float32, n int, scale, top float32) (along, square float32)", func() {
		x, round, along, square := argument("x"), rounder(), zeros(4), zeros(4)
		each(4, []general{x}, func(n int) {
			for i, v := range load(x, 0, n) {
				size, level := round(v)
				fmla(along[i], size, level)
				fmla(square[i], level, level)
			}
		})
		returnSum("along", along)
		returnSum("square", square)
	})
}
