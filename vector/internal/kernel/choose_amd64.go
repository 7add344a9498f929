//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

const lanes = 8

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

var numbers = func() (all [blockSize]int32) {
	for i := range all {
		all[i] = int32(i)
	}
	return all
}()

// whole returns how many of n things the assembly takes. Go does the rest.
func whole(n int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ (lanes - 1)
}

func distance(a, b []float32) (sum float32) {
	n := whole(len(a))
	if n > 0 {
		sum = distanceAVX2(&a[0], &b[0], n)
	}
	return sum + distancePlain[float32](a[n:], b[n:])
}

func dot(a, b []float32) (sum float32) {
	n := whole(len(a))
	if n > 0 {
		sum = dotAVX2(&a[0], &b[0], n)
	}
	return sum + dotPlain[float32](a[n:], b[n:])
}

func accumulate(sums []float64, x []float32) {
	n := whole(len(x))
	if n > 0 {
		accumulateAVX2(&sums[0], &x[0], n)
	}
	accumulatePlain(sums[n:], x[n:])
}

func pack(tile, rows []float32, n, stride int, f frame) {
	dim, r := whole(len(f.centre)), 0
	_ = rows[(n-1)*stride+len(f.centre)-1]
	factors := [...]float32{f.scale, -limit, limit}
	for ; dim > 0 && r+lanes <= n; r += lanes {
		packAVX2(&tile[r], &rows[r*stride], 4*stride, dim, &f.centre[0], &factors[0])
	}
	if dim < len(f.centre) {
		packPlain(tile[dim*tileRows:], rows[dim:], r, stride, frame{f.centre[dim:], f.scale})
	}
	if r < n {
		packPlain(tile[r:], rows[r*stride:], n-r, stride, f)
	}
}

func nearest(tile, packed []float32, out *scores) {
	if !hasAVX2 {
		nearestPlain(tile, packed, out)
		return
	}
	dim := len(tile) / tileRows
	nearestAVX2(&tile[0], dim, &packed[0], len(packed)/(groupSize*(dim+1)), &numbers[0], &out.best[0], &out.norms[0])
}
