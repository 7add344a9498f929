package extsort

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

const (
	signBit = 1 << 63
	// A step of the sample sort aims at buckets of stepRows, and makes at most maxStepBuckets.
	stepRows       = 16
	maxStepBuckets = 256
	// maxRounds bounds the recursion on keys that are prefixes of each other.
	maxRounds = 64
)

// wideSorter sorts wide keys a word at a time. It is a sample sort, because the bytes of text
// are too uneven for a radix sort, and it decides as little as it can, because the
// order of two keys cannot be predicted.
type wideSorter struct {
	arena     arena
	splitters splitters
	chosen    []uint16
	sample    [2][2 * maxStepBuckets]pair
	// The rest is for sortByRank and sortDense.
	words, ranks [rankSize]int64
	values       [rankSize]uint64
	worth        [8][256]uint64
}

// sort orders pairs by their whole keys, and keeps equal keys in order. The keys agree
// before depth, and each pair holds its word from there. scratch is as long as pairs.
func (s *wideSorter) sort(pairs, scratch []pair, depth, round int) {
	switch {
	case len(pairs) <= rankSize:
		s.sortByRank(pairs, scratch, depth, round)
	case round > maxRounds:
		slices.SortStableFunc(pairs, func(x, y pair) int { return bytes.Compare(s.arena.key(x), s.arena.key(y)) })
	default:
		s.sortBySample(pairs, scratch, depth, round)
	}
}

// sortTies orders two or more keys that have the same word at depth.
func (s *wideSorter) sortTies(ties, scratch []pair, depth, round int) {
	if isLast(ties[0].key) {
		return
	}
	a := s.arena
	if depth += wordBytes; len(ties) == 2 {
		if bytes.Compare(a.key(ties[0])[depth:], a.key(ties[1])[depth:]) > 0 {
			ties[0], ties[1] = ties[1], ties[0]
		}
		return
	}
	if !a.loadWords(ties, depth) {
		if isLast(ties[0].key) {
			return
		}
		if depth += a.sharedFrom(ties, depth); !a.loadWords(ties, depth) {
			return
		}
	}
	s.sort(ties, scratch, depth, round+1)
}

func (s *wideSorter) sortByRank(pairs, scratch []pair, depth, round int) {
	words, values, ranks := &s.words, &s.values, &s.ranks
	for i, p := range pairs {
		words[i%rankSize], values[i%rankSize] = int64(p.key^signBit), p.value
	}
	rank(ranks, words, len(pairs))
	// Equal words have one rank, and line up from there.
	var counts [rankSize]uint8
	var tied uint64
	for i, below := range ranks[:len(pairs)] {
		at := uint64(below) % rankSize
		count := uint64(counts[at])
		pairs[at+count], counts[at] = pair{uint64(words[i]) ^ signBit, values[i]}, uint8(count+1)
		tied |= count & 1 << at
	}
	for ; tied != 0; tied &= tied - 1 {
		start := bits.TrailingZeros64(tied)
		s.sortTies(pairs[start:][:counts[start]], scratch, depth, round)
	}
}

// sortBySample gives each splitter a bucket of its own, so that a frequent word takes one step.
func (s *wideSorter) sortBySample(pairs, scratch []pair, depth, round int) {
	buckets := min(1<<(bits.Len(uint(len(pairs)/stepRows))-1), maxStepBuckets)
	sample := s.sample[0][:buckets]
	for i := range sample {
		sample[i] = pairs[(2*i+1)*len(pairs)/(2*buckets)]
	}
	sample = sortPairs(sample, s.sample[1][:])
	if len(pairs) >= leastDense && allDiffer(sample) {
		s.sortDense(pairs, scratch, depth, round)
		return
	}
	s.splitters.reset(sample, buckets)
	// Bucket b ends with the word of sample[b+1].
	ends := s.sample[1][maxStepBuckets:][:buckets]
	copy(ends, sample[1:])
	ends[buckets-1].key = math.MaxUint64

	s.chosen = s.chosen[:0]
	chosen := extend(&s.chosen, len(pairs))
	descend(&s.splitters, chosen, unsafe.Slice(&pairs[0].key, 2*len(pairs)), 2)
	var places [2 * maxStepBuckets]uint32
	for i, p := range pairs {
		var equal uint16
		if p.key == ends[chosen[i]].key {
			equal = 1
		}
		bucket := (2*chosen[i] + equal) % (2 * maxStepBuckets)
		chosen[i] = bucket
		places[bucket]++
	}
	var total uint32
	for i, n := range places[:2*buckets] {
		places[i], total = total, total+n
	}
	scratch = scratch[:len(pairs)]
	for i, bucket := range chosen {
		place := &places[bucket%(2*maxStepBuckets)]
		scratch[*place] = pairs[i]
		*place++
	}
	copy(pairs, scratch)
	var start uint32
	for i := 0; i < 2*buckets; i += 2 {
		below, equal := places[i], places[i+1]
		if below-start > 1 {
			s.sort(pairs[start:below], scratch, depth, round+1)
		}
		if equal-below > 1 {
			s.sortTies(pairs[below:equal], scratch, depth, round)
		}
		start = equal
	}
}

func allDiffer(sorted []pair) bool {
	for i := 1; i < len(sorted); i++ {
		if sorted[i-1].key == sorted[i].key {
			return false
		}
	}
	return true
}
