package indexjob

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Place says that an element is number Number of the Count that its segment has
// at that stage.
type Place struct {
	Segment, Number, Count int
}

// GroupKey groups elements by segment.
func (p Place) GroupKey() string { return strconv.Itoa(p.Segment) }

func (p Place) place() Place { return p }

// complete returns one attempt at each of a group's elements, in order, and
// refuses a group that lacks any.
func complete[T interface{ place() Place }](group []T, count int) ([]T, error) {
	slices.SortStableFunc(group, func(a, b T) int { return cmp.Compare(a.place().Number, b.place().Number) })
	group = slices.CompactFunc(group, func(a, b T) bool { return a.place().Number == b.place().Number })
	if len(group) != count {
		return nil, fmt.Errorf("the runner delivered %d of %d results, so nothing is committed", len(group), count)
	}
	return group, nil
}
