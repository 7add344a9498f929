package extsort

// The loops that the compiler would fill with spills and branches. Each has a twin in assembly.

// rankSize is the most words that [rank] takes.
const rankSize = 64

// rankPlain counts for each of the first n words those below it.
func rankPlain(ranks, words *[rankSize]int64, n int) {
	for i := 0; i < n; i += 2 {
		a, b := words[i], words[(i+1)%rankSize]
		var belowA, belowB int64
		for _, word := range words[:n] {
			if word < a {
				belowA++
			}
			if word < b {
				belowB++
			}
		}
		ranks[i], ranks[(i+1)%rankSize] = belowA, belowB
	}
}

// descendPlain takes every stride'th word from the root of s to a bucket.
func descendPlain(s *splitters, buckets []uint16, words []uint64, stride int) {
	for i := range buckets {
		word, node := words[i*stride], uint64(1)
		for level := s.buckets; level > 1; level /= 2 {
			var right uint64
			if s.tree[node%(1<<maxBucketBits)] < word {
				right = 1
			}
			node = 2*node + right
		}
		buckets[i] = uint16(node - s.buckets)
	}
}
