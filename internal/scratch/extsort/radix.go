package extsort

import "math/bits"

// pair is what gets moved while sorting: a word key, or some bytes of a wide
// one, and what it stands for.
type pair struct {
	key, value uint64
}

const (
	maxDigitBits = 11 // the counters and one cache line per bucket stay near L1
	// With spareBits more than it takes to number the pairs, few share both digits.
	spareBits     = 4
	insertionSize = 24
)

// sortPairs sorts by key and keeps equal keys in order. scratch must be as long
// as pairs. It returns whichever of the two holds the result.
//
// It is a radix sort on two digits from the top of the range that the keys really
// span. Whatever that leaves out of order is sorted again by itself.
func sortPairs(pairs, scratch []pair) []pair {
	if len(pairs) <= insertionSize {
		insertionSort(pairs)
		return pairs
	}
	low, high, sorted := survey(pairs)
	if sorted {
		return pairs
	}
	scratch = scratch[:len(pairs)]
	span, wanted := bits.Len64(high-low), min(bits.Len(uint(len(pairs)))+spareBits, 2*maxDigitBits)
	if span <= min(wanted-spareBits, maxDigitBits) {
		digit{low, 0, 1<<span - 1}.sort(scratch, pairs)
		return scratch
	}
	shift, width := uint(max(span-wanted, 0)), uint(min(span, wanted)+1)/2
	digit{low, shift, 1<<width - 1}.sort(scratch, pairs)
	digit{low, shift + width, 1<<width - 1}.sort(pairs, scratch)
	for i := 1; shift > 0 && i < len(pairs); i++ {
		if pairs[i-1].key <= pairs[i].key {
			continue
		}
		top, start := (pairs[i].key-low)>>shift, i-1
		for start > 0 && (pairs[start-1].key-low)>>shift == top {
			start--
		}
		for i+1 < len(pairs) && (pairs[i+1].key-low)>>shift == top {
			i++
		}
		if ties := pairs[start : i+1]; len(ties) == 2 {
			ties[0], ties[1] = ties[1], ties[0]
		} else {
			copy(ties, sortPairs(ties, scratch))
		}
	}
	return pairs
}

// digit is some bits of a key, once low is taken off it.
type digit struct {
	low   uint64
	shift uint
	mask  uint64
}

func (d digit) of(p pair) uint64 {
	return (p.key - d.low) >> (d.shift & 63) & d.mask & (1<<maxDigitBits - 1)
}

// counters has one for each digit.
type counters [1 << maxDigitBits]uint32

// take returns a digit's next place.
func (c *counters) take(digit uint64) uint32 {
	place := c[digit]
	c[digit] = place + 1
	return place
}

// sort orders src by the digit into dst. Its loops take four pairs at a time, loads
// first: where speculative store bypass is off, as in many virtual machines, a
// load waits until the address of every earlier store is known.
func (d digit) sort(dst, src []pair) {
	var c counters
	rest := src
	for ; len(rest) >= 4; rest = rest[4:] {
		d0, d1, d2, d3 := d.of(rest[0]), d.of(rest[1]), d.of(rest[2]), d.of(rest[3])
		c[d0]++
		c[d1]++
		c[d2]++
		c[d3]++
	}
	for _, p := range rest {
		c[d.of(p)]++
	}
	var total uint32
	for i, n := range c[:d.mask+1] {
		c[i], total = total, total+n
	}
	for ; len(src) >= 4; src = src[4:] {
		d0, d1, d2, d3 := d.of(src[0]), d.of(src[1]), d.of(src[2]), d.of(src[3])
		p0, p1, p2, p3 := c.take(d0), c.take(d1), c.take(d2), c.take(d3)
		dst[p0], dst[p1], dst[p2], dst[p3] = src[0], src[1], src[2], src[3]
	}
	for _, p := range src {
		dst[c.take(d.of(p))] = p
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

func insertionSort(pairs []pair) {
	for i := 1; i < len(pairs); i++ {
		p := pairs[i]
		j := i
		for ; j > 0 && pairs[j-1].key > p.key; j-- {
			pairs[j] = pairs[j-1]
		}
		pairs[j] = p
	}
}
