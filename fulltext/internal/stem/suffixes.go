package stem

import (
	"math"
	"slices"
	"strings"
)

// A suffix is an ending, and the rule that applies to words that have it.
type suffix[R any] struct {
	text string
	rule R
}

// suffixes finds the endings of a word.
type suffixes[R any] struct {
	byLast [256][]suffix[R] // by last byte, longest first
	// For each last byte, a bit for the bytes that can come before it, modulo
	// 32. Most words have none of the endings, and this says so without a search.
	secondLast [256]uint32
}

// newSuffixes takes the rule for each list of endings, which are separated by spaces.
func newSuffixes[R any](rules map[string]R) *suffixes[R] {
	var table suffixes[R]
	for list, rule := range rules {
		for text := range strings.FieldsSeq(list) {
			last := text[len(text)-1]
			table.byLast[last] = append(table.byLast[last], suffix[R]{text, rule})
			if len(text) == 1 {
				table.secondLast[last] = math.MaxUint32
			} else {
				table.secondLast[last] |= 1 << (text[len(text)-2] % 32)
			}
		}
	}
	for _, list := range &table.byLast {
		slices.SortFunc(list, func(a, b suffix[R]) int { return len(b.text) - len(a.text) })
	}
	return &table
}

// longest returns the longest of the endings that w has, or nil.
func longest[W string | []byte, R any](w W, table *suffixes[R]) *suffix[R] {
	n := len(w)
	if n == 0 || n > 1 && table.secondLast[w[n-1]]&(1<<(w[n-2]%32)) == 0 {
		return nil
	}
	list := table.byLast[w[n-1]]
	for i := range list {
		text := list[i].text
		if start := n - len(text); start >= 0 && w[start] == text[0] && string(w[start:]) == text {
			return &list[i]
		}
	}
	return nil
}
