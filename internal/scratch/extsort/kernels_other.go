//go:build !amd64 || purego

package extsort

func rank(ranks, words *[rankSize]int64, n int) { rankPlain(ranks, words, n) }

func descend(s *splitters, buckets []uint16, words []uint64, stride int) {
	descendPlain(s, buckets, words, stride)
}
