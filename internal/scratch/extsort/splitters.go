package extsort

import "math/bits"

const maxBucketBits = 10 // the cache lines that are being filled stay near L1

// splitters divides words into a power of two of buckets. It is a search tree: node i
// has the children 2i and 2i+1, and bucket b is leaf buckets+b. A word goes left of its equal.
type splitters struct {
	buckets uint64
	tree    [1 << maxBucketBits]uint64
}

// reset spreads the splitters evenly over a sorted sample.
func (s *splitters) reset(sample []pair, buckets int) {
	s.buckets = uint64(buckets)
	for node := 1; node < buckets; node++ {
		level := bits.Len(uint(node)) - 1
		s.tree[node] = sample[(2*(node-1<<level)+1)*len(sample)>>(level+1)].key
	}
}
