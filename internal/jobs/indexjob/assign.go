package indexjob

import (
	"cmp"
	"slices"
	"sort"
)

const (
	// Segments are few because each costs every query a lookup, and stock
	// compaction never joins fragments of different segments.
	rowsPerSegment  = 250_000_000
	bytesPerSegment = 256 << 30

	// maxSmallSegments is how many an incremental build lets pile up.
	maxSmallSegments = 8
)

func defaultSegmentCount(rows int64, bytesPerRow float64) int {
	return int(max((rows-1)/rowsPerSegment, int64(float64(rows)*bytesPerRow/bytesPerSegment)) + 1)
}

// evenCuts cuts a list of sizes into k runs, none empty, and returns where each
// ends. The largest run is as small as it can be, and within that each is as
// near to the mean of the rest as it can be.
func evenCuts(sizes []int64, k int) []int {
	n := len(sizes)
	sums := make([]int64, n+1)
	for i, size := range sizes {
		sums[i+1] = sums[i] + size
	}
	// earliest[j] is the first place from which j runs can take all the rest.
	earliest := func(limit int64) []int {
		starts := []int{n}
		for j := range k {
			start, _ := slices.BinarySearch(sums, sums[starts[j]]-limit)
			starts = append(starts, start)
		}
		return starts
	}
	limit := int64(sort.Search(int(sums[n]), func(limit int) bool { return earliest(int64(limit))[k] == 0 }))
	starts := earliest(limit)

	ends := make([]int, 0, k)
	for start, left := 0, k; left > 0; left-- {
		pastLimit, _ := slices.BinarySearch(sums, sums[start]+limit+1)
		ideal := sums[start] + (sums[n]-sums[start])/int64(left)
		end, _ := slices.BinarySearch(sums, ideal)
		if end > 0 && ideal-sums[end-1] < sums[end]-ideal {
			end--
		}
		start = min(max(end, start+1, starts[left-1]), pastLimit-1, n-left+1)
		ends = append(ends, start)
	}
	return ends
}

// absorbable picks the segments, given by their rows, that a new one of newRows
// should take in. Once there are too many it takes the smallest, and goes on
// while the next is no larger than what it has, so that over many runs each row
// is merged only a logarithmic number of times.
func absorbable(rows []int64, newRows int64) []int {
	var small []int
	for i, n := range rows {
		if n < rowsPerSegment/2 {
			small = append(small, i)
		}
	}
	if len(small) < maxSmallSegments {
		return nil
	}
	slices.SortStableFunc(small, func(a, b int) int { return cmp.Compare(rows[a], rows[b]) })
	taken := 0
	for ; taken < len(small); taken++ {
		next, tooMany := rows[small[taken]], len(small)-taken >= maxSmallSegments
		if newRows+next > rowsPerSegment || !tooMany && next > newRows {
			break
		}
		newRows += next
	}
	return small[:taken]
}
