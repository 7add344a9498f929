//go:build (amd64 || arm64) && !purego

package kernel

// whole returns how many of n things the assembly takes. Go does the rest.
func whole(n int) int {
	if inUse == plainGo {
		return 0
	}
	return n &^ (lanes - 1)
}

func distance(a, b []float32) (sum float32) {
	n := whole(len(a))
	if n > 0 {
		sum = distanceSIMD(&a[0], &b[0], n)
	}
	return sum + distancePlain[float32](a[n:], b[n:])
}

func dot(a, b []float32) (sum float32) {
	n := whole(len(a))
	if n > 0 {
		sum = dotSIMD(&a[0], &b[0], n)
	}
	return sum + dotPlain[float32](a[n:], b[n:])
}

func accumulate(sums []float64, x []float32) {
	n := whole(len(x))
	if n > 0 {
		accumulateSIMD(&sums[0], &x[0], n)
	}
	accumulatePlain(sums[n:], x[n:])
}

func subtract(dst, a, b []float32) {
	n := whole(len(dst))
	if n > 0 {
		subtractSIMD(&dst[0], &a[0], &b[0], n)
	}
	subtractPlain(dst[n:], a[n:], b[n:])
}

func scale(dst, x []float32, factor float32) {
	n := whole(len(x))
	if n > 0 {
		scaleSIMD(&dst[0], &x[0], n, factor)
	}
	scalePlain(dst[n:], x[n:], factor)
}

func multiply(x, factors []float32) {
	n := whole(len(x))
	if n > 0 {
		multiplySIMD(&x[0], &x[0], &factors[0], n)
	}
	multiplyPlain(x[n:], factors[n:])
}

func butterfly(a, b []float32) {
	n := whole(len(a))
	if n > 0 {
		butterflySIMD(&a[0], &b[0], n)
	}
	butterflyPlain(a[n:], b[n:])
}

func hadamard(x []float32) {
	if whole(len(x)) == 0 {
		hadamardPlain(x)
		return
	}
	hadamardSIMD(&x[0], len(x))
}

func roundToLevels(levels, x []float32, scale, top float32) {
	n := whole(len(x))
	if n > 0 {
		levelsSIMD(&levels[0], &x[0], n, scale, top)
	}
	levelsPlain(levels[n:], x[n:], scale, top)
}

func levelSums(x []float32, scale, top float32) (along, square float32) {
	n := whole(len(x))
	if n > 0 {
		along, square = levelSumsSIMD(&x[0], n, scale, top)
	}
	if n < len(x) {
		a, s := levelSumsPlain(x[n:], scale, top)
		along, square = along+a, square+s
	}
	return along, square
}

func pack(tile, rows []float32, n, stride int, f frame) {
	dim, r := whole(len(f.centre)), 0
	_ = rows[(n-1)*stride+len(f.centre)-1]
	factors := [...]float32{f.scale, -limit, limit}
	for ; dim > 0 && r+lanes <= n; r += lanes {
		packSIMD(&tile[r], &rows[r*stride], 4*stride, dim, &f.centre[0], &factors[0])
	}
	if dim < len(f.centre) {
		packPlain(tile[dim*tileRows:], rows[dim:], r, stride, frame{f.centre[dim:], f.scale})
	}
	if r < n {
		packPlain(tile[r:], rows[r*stride:], n-r, stride, f)
	}
}

var numbers = func() (all [blockSize]int32) {
	for i := range all {
		all[i] = int32(i)
	}
	return all
}()

func nearest(tile, packed []float32, out *scores) {
	if inUse == plainGo {
		nearestPlain(tile, packed, out)
		return
	}
	dim := len(tile) / tileRows
	nearestSIMD(&tile[0], dim, &packed[0], len(packed)/(groupSize*(dim+1)), &numbers[0], &out.best[0], &out.norms[0])
}
