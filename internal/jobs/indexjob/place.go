package indexjob

import "strconv"

// Place says that an element is number Number of the Count that its segment has
// at that stage.
type Place struct {
	Segment, Number, Count int
}

// GroupKey groups elements by segment.
func (p Place) GroupKey() string { return strconv.Itoa(p.Segment) }

// Position tells repeated attempts at an element from other elements.
func (p Place) Position() int { return p.Number }
