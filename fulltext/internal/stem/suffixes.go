package stem

import (
	"slices"
	"strings"
)

// A suffix is an ending, and the rule that applies to words that have it.
type suffix[R any] struct {
	text string
	rule R
}

// suffixes lists endings by their last byte, longest first.
type suffixes[R any] [256][]suffix[R]

// newSuffixes takes the rule for each list of endings, which are separated by spaces.
func newSuffixes[R any](rules map[string]R) *suffixes[R] {
	var table suffixes[R]
	for list, rule := range rules {
		for text := range strings.FieldsSeq(list) {
			last := text[len(text)-1]
			table[last] = append(table[last], suffix[R]{text, rule})
		}
	}
	for _, list := range &table {
		slices.SortFunc(list, func(a, b suffix[R]) int { return len(b.text) - len(a.text) })
	}
	return &table
}

// longest returns the longest of the endings that w has, or nil.
func longest[W string | []byte, R any](w W, table *suffixes[R]) *suffix[R] {
	if len(w) == 0 {
		return nil
	}
	list := table[w[len(w)-1]]
	for i := range list {
		text := list[i].text
		if start := len(w) - len(text); start >= 0 && w[start] == text[0] && string(w[start:]) == text {
			return &list[i]
		}
	}
	return nil
}
