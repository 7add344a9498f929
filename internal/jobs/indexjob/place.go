package indexjob

import (
	"strconv"

	"github.com/lancebeam/lancebeam/internal/engine"
)

// Place says that an element is number Number of the Count that its segment has
// at that stage.
type Place struct {
	Segment, Number, Count int
	// Span is set in the result of a task that a runner can split.
	Span engine.Span `json:",omitzero"`
}

// Rows returns the Span.
func (p Place) Rows() engine.Span { return p.Span }

// GroupKey groups elements by segment.
func (p Place) GroupKey() string { return strconv.Itoa(p.Segment) }

// Position tells repeated attempts at an element from other elements.
func (p Place) Position() int { return p.Number }
