package mergecolumns

import (
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// keyNames divides what --on and --right_on gave into the names of columns. A name
// with a comma stays whole if the table has it, or if the input's key would
// otherwise have more columns than the table's.
func keyNames(table *lance.Table, on, rightOn cli.Lists) (left, right []string) {
	exists := func(name string) bool {
		_, err := table.Column(name)
		return err == nil
	}
	left, right = on.Names(exists), rightOn
	if len(right) == 0 {
		for _, name := range left {
			if bare := unquote(name); table.Schema().HasField(bare) && !table.Schema().HasField(name) {
				name = bare
			}
			right = append(right, name)
		}
	} else if len(right) != len(left) {
		right = inputNames(rightOn)
	}
	// Saying the same thing twice is harmless.
	for i := len(left) - 1; i > 0 && len(left) == len(right); i-- {
		if first := slices.Index(left, left[i]); first < i && right[first] == right[i] {
			left, right = slices.Delete(left, i, i+1), slices.Delete(right, i, i+1)
		}
	}
	return left, right
}

// inputNames divides lists of the input's columns, which are not known yet.
func inputNames(lists cli.Lists) (names []string) {
	for _, name := range lists.Names(func(string) bool { return false }) {
		names = append(names, unquote(name))
	}
	return names
}

func unquote(name string) string { return strings.Trim(name, "`") }
