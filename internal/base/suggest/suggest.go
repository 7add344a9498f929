// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"
)

// longest bounds the work, which grows with the square of a name's length.
const longest = 256

// Hint returns the end of an error message about an unknown name: the nearest
// of the known names, or else the first few of them.
func Hint(name string, known []string) string {
	const shown = 16 // which has room for every index type
	if near, ok := Nearest(name, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(known) == 0:
		return "there are none"
	case len(known) > shown:
		return fmt.Sprintf("there are %s and %d more", strings.Join(known[:shown], ", "), len(known)-shown)
	}
	return "the choices are " + strings.Join(known, ", ")
}

// Nearest returns the known name that is closest to name, if any is close.
func Nearest(name string, known []string) (nearest string, ok bool) {
	typed := []rune(strings.ToLower(name))
	best := (len(typed)+1)/3 + 1
	for _, candidate := range known {
		if len(typed) > longest || len(candidate) > longest {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(candidate))); d < best {
			nearest, ok, best = candidate, true, d
		}
	}
	return nearest, ok
}

// distance counts the insertions, removals, replacements and swaps from a to b.
func distance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = 1 + min(previous[j], previous[j+1], row[j])
			if a[i] == b[j] {
				row[j+1] = previous[j]
			} else if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
