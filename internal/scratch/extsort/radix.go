package extsort

import "math/bits"

// pair is what gets moved while sorting: a word key, or eight bytes of a wide
// one, and what it stands for.
type pair struct {
	key, value uint64
}

const (
	maxDigitBits  = 11 // the counters and one cache line per bucket stay near L1
	insertionSize = 24
)

// sortPairs sorts by key and keeps equal keys in order. scratch must be as long
// as pairs. It returns whichever of the two holds the result.
func sortPairs(pairs, scratch []pair) []pair {
	if spread(pairs, scratch) {
		return scratch[:len(pairs)]
	}
	return pairs
}

// sortInPlace is sortPairs with the result always in pairs.
func sortInPlace(pairs, scratch []pair) {
	if spread(pairs, scratch) {
		copy(pairs, scratch)
	}
}

// spread is a most-significant-digit radix sort whose digit is the top of the
// range that the keys really span. It reports whether the result is in dst.
func spread(src, dst []pair) bool {
	if len(src) <= insertionSize {
		insertionSort(src)
		return false
	}
	low, high, sorted := survey(src)
	if sorted {
		return false
	}
	digitBits := min(maxDigitBits, bits.Len(uint(len(src))))
	shift := uint(max(bits.Len64(high-low)-digitBits, 0))

	var counters counters
	counters.count(src, low, shift)
	buckets := counters[:(high-low)>>shift+1]
	var total, largest uint32
	for b, n := range buckets {
		buckets[b], total, largest = total, total+n, max(largest, n)
	}
	dst = dst[:len(src)]
	counters.scatter(dst, src, low, shift)
	if shift == 0 {
		return true
	}

	// Small buckets are left for one insertion sort over each stretch of them.
	var start, done uint32
	if largest > insertionSize {
		for _, end := range buckets {
			if end-start > insertionSize {
				insertionSort(dst[done:start])
				sortInPlace(dst[start:end], src[start:end])
				done = end
			}
			start = end
		}
	}
	insertionSort(dst[done:])
	return true
}

// counters has one for each digit. Its loops take four pairs at a time, loads
// first: where speculative store bypass is off, as in many virtual machines, a
// load waits until the address of every earlier store is known.
type counters [1 << maxDigitBits]uint32

func digit(p pair, low uint64, shift uint) uint64 {
	return (p.key - low) >> (shift & 63) & (1<<maxDigitBits - 1)
}

func (c *counters) count(src []pair, low uint64, shift uint) {
	for ; len(src) >= 4; src = src[4:] {
		d0, d1, d2, d3 := digit(src[0], low, shift), digit(src[1], low, shift), digit(src[2], low, shift), digit(src[3], low, shift)
		c[d0]++
		c[d1]++
		c[d2]++
		c[d3]++
	}
	for _, p := range src {
		c[digit(p, low, shift)]++
	}
}

// take returns a digit's next place.
func (c *counters) take(digit uint64) uint32 {
	place := c[digit]
	c[digit] = place + 1
	return place
}

func (c *counters) scatter(dst, src []pair, low uint64, shift uint) {
	for ; len(src) >= 4; src = src[4:] {
		d0, d1, d2, d3 := digit(src[0], low, shift), digit(src[1], low, shift), digit(src[2], low, shift), digit(src[3], low, shift)
		p0, p1, p2, p3 := c.take(d0), c.take(d1), c.take(d2), c.take(d3)
		dst[p0], dst[p1], dst[p2], dst[p3] = src[0], src[1], src[2], src[3]
	}
	for _, p := range src {
		dst[c.take(digit(p, low, shift))] = p
	}
}

func survey(pairs []pair) (low, high uint64, sorted bool) {
	i := 1
	for i < len(pairs) && pairs[i-1].key <= pairs[i].key {
		i++
	}
	low, high = pairs[0].key, pairs[i-1].key
	for _, p := range pairs[i:] {
		low, high = min(low, p.key), max(high, p.key)
	}
	return low, high, i == len(pairs)
}

// insertionSort is linear on pairs that are nearly in place, however many, which
// slices.SortStableFunc is not.
func insertionSort(pairs []pair) {
	for i := 1; i < len(pairs); i++ {
		p := pairs[i]
		if pairs[i-1].key <= p.key {
			continue
		}
		j := i
		for ; j > 0 && pairs[j-1].key > p.key; j-- {
			pairs[j] = pairs[j-1]
		}
		pairs[j] = p
	}
}
