package extsort

import (
	"math/rand/v2"
	"slices"
	"sort"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRankCountsTheWordsBelow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for n := range rankSize + 1 {
		var words, quick, plain [rankSize]int64
		for i := range words {
			words[i] = int64(r.Uint64() << (r.UintN(2) * 62))
		}
		rank(&quick, &words, n)
		rankPlain(&plain, &words, n)
		for i, word := range words[:n] {
			below, _ := slices.BinarySearch(slices.Sorted(slices.Values(words[:n])), word)
			require.Equal(t, [2]int64{int64(below), int64(below)}, [2]int64{quick[i], plain[i]})
		}
	}
}

func TestDescendCountsTheSplittersBelow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	random := func() uint64 { return r.Uint64() << (r.UintN(2) * 60) }
	for bits := range maxBucketBits + 1 {
		sample, words := make([]pair, 1<<bits), make([]uint64, 2*(40+bits))
		for i := range sample {
			sample[i].key = random()
		}
		for i := range words {
			words[i] = random()
		}
		sample = sortPairs(sample, make([]pair, len(sample)))
		var s splitters
		s.reset(sample, len(sample))
		for stride := 1; stride <= 2; stride++ {
			quick, plain := make([]uint16, len(words)/stride), make([]uint16, len(words)/stride)
			descend(&s, quick, words, stride)
			descendPlain(&s, plain, words, stride)
			require.Equal(t, plain, quick)
			for i, bucket := range plain {
				require.Equal(t, sort.Search(len(sample)-1, func(j int) bool { return sample[j+1].key >= words[i*stride] }), int(bucket))
			}
		}
	}
}
