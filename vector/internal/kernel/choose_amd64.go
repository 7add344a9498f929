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

var hasVNNI = cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VNNI

func byteDots(r *Rows, from uint32, to []uint32, out []float32) {
	if !hasVNNI {
		byteDotsPlain(r, from, to, out)
		return
	}
	byteDotsVNNI(&r.row(int(from))[0], &r.words[0], 4*r.width, &to[0], len(to), 128*r.sums[from], &out[0])
}

func gather(tile []uint32, r *Rows, ids *[TileLanes]uint32) {
	if !hasVNNI {
		gatherPlain(tile, r, ids)
		return
	}
	gatherAVX512(&tile[0], &r.words[0], 4*r.width, &ids[0])
}

func bestMembers(t *Tile, members *Rows, first int, biases []float32) {
	switch rows, stride := &members.row(first)[0], 4*members.width; {
	case !hasVNNI:
		bestMembersPlain(t, members, first, biases)
	case members.floats:
		bestFloatsAVX512(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], nil, &t.best[0][0])
	default:
		bestBytesVNNI(&t.words[0], rows, stride, len(biases), &t.own[0], &biases[0], &members.sums[first], &t.best[0][0])
	}
}
