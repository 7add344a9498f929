//go:build !purego

package extsort

import "golang.org/x/sys/cpu"

//go:noescape
func rankAVX2(ranks, words *[rankSize]int64, n int)

// descendFours needs at least two leaves and one group of four words.
//
//go:noescape
func descendFours(tree *uint64, leaves uint64, buckets *uint16, words *uint64, strideBytes, fours int)

func rank(ranks, words *[rankSize]int64, n int) {
	if cpu.X86.HasAVX2 && n > 0 {
		rankAVX2(ranks, words, n)
	} else {
		rankPlain(ranks, words, n)
	}
}

func descend(s *splitters, buckets []uint16, words []uint64, stride int) {
	done := 0
	if fours := len(buckets) / 4; fours > 0 && s.buckets > 1 {
		done = 4 * fours
		_ = words[(done-1)*stride]
		descendFours(&s.tree[0], s.buckets, &buckets[0], &words[0], 8*stride, fours)
	}
	descendPlain(s, buckets[done:], words[done*stride:], stride)
}
