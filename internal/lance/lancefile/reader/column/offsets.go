package column

import (
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
)

// Offsets are the stored offsets of some ranges of lists or variable-width values:
// for each range, one more than it has rows.
type Offsets struct {
	Values []int64
	Ranges []lancefile.Range
}

// AppendTo adds the lists or values to out, and returns the ranges of their
// content, which the caller must append to out's child.
func (o Offsets) AppendTo(out *collect.Builder) (content []lancefile.Range, err error) {
	values := o.Values
	for _, r := range o.Ranges {
		run := values[:r.Len()+1]
		collect.AppendOffsets(out, run)
		if n := len(content); n > 0 && run[0] < content[n-1].End {
			return nil, fmt.Errorf("offset %d follows offset %d", run[0], content[n-1].End)
		}
		content, values = Add(content, lancefile.Range{Start: run[0], End: run[r.Len()]}), values[len(run):]
	}
	return content, nil
}

// MarkNulls marks rows as null by their offsets, before [Offsets.AppendTo] adds them.
func (o Offsets) MarkNulls(out *collect.Builder, isNull func(start, end int64) bool) {
	i, values := out.Len, o.Values
	for _, r := range o.Ranges {
		for j := range int(r.Len()) {
			if isNull(values[j], values[j+1]) {
				out.SetNull(i + j)
			}
		}
		i, values = i+int(r.Len()), values[r.Len()+1:]
	}
}
