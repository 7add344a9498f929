// Package tiers decides which fragments, or which index segments, are worth merging.
//
// A large one is merged only once the smaller ones together have a good share of its
// size. So their number, and how often a row is rewritten, both grow with the
// logarithm of the rows. Fragments and segments follow the same rule, so that a
// compaction seldom has to remap a segment which is much larger than its fragments.
package tiers

import (
	"cmp"
	"slices"
)

const (
	// ratio is how many times the rows of the smaller ones a merge may rewrite to take in one more.
	ratio = 3
	// Most is how many may stay apart, whatever it costs to merge them.
	Most = 8
)

// Size is what the rule needs to know of a fragment or a segment.
type Size struct {
	Rows int64
	// Cost is the rows that are rewritten if it is merged. It is zero for one that is being
	// written anyway, and more than Rows for a fragment that takes a segment along.
	Cost int64
}

// Choose divides items into those to merge into one, which are none or at least two, and the rest.
func Choose[T any](items []T, size func(T) Size) (merge, rest []T) {
	items = slices.SortedStableFunc(slices.Values(items), func(a, b T) int {
		return cmp.Or(cmp.Compare(size(a).Cost, size(b).Cost), cmp.Compare(size(b).Rows, size(a).Rows))
	})
	var n int
	var rows int64
	for i, item := range items {
		if size(item).Cost <= ratio*rows {
			n = i + 1
		}
		rows += size(item).Rows
	}
	if len(items)-max(n-1, 0) > Most {
		// Leave room, or the next run would be here again. Those of one cost share a segment.
		for n = len(items) - Most/2 + 1; n < len(items) && size(items[n]).Cost == size(items[n-1]).Cost; {
			n++
		}
	}
	if n < 2 {
		return nil, items
	}
	return items[:n:n], items[n:]
}
