package lance

import (
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// Claim is a reader's right to a stretch of some rows, whose end may be handed to
// another reader meanwhile. Rows count from 0 through all that are asked for,
// deleted or not. The zero value is all rows.
type Claim struct {
	Start int64
	// Extend claims the rows before end, and returns the end of those that it got.
	// It may be asked again for rows that it has given.
	Extend func(end int64) int64
}

// To claims the rows before end, and returns the end of those that it got.
func (c Claim) To(end int64) int64 {
	if c.Extend == nil {
		return end
	}
	return c.Extend(end)
}

// After returns the claim as seen by a scan that has the given rows before it.
func (c Claim) After(rows int64) Claim {
	return Claim{max(c.Start-rows, 0), func(end int64) int64 { return max(c.To(rows+end)-rows, 0) }}
}

// skip returns the targets without their first rows.
func skip(targets []target, rows int64) []target {
	for rows > 0 && len(targets) > 0 {
		var skipped []lancefile.Range
		if skipped, targets[0].ranges = cutRanges(targets[0].ranges, rows); len(targets[0].ranges) == 0 {
			targets = targets[1:]
		}
		rows -= int64(column.Count(skipped))
	}
	return targets
}

// cutRanges divides ranges after the given number of rows.
func cutRanges(ranges []lancefile.Range, rows int64) (before, after []lancefile.Range) {
	for i, r := range ranges {
		if rows <= 0 {
			return ranges[:i], ranges[i:]
		} else if rows < r.Len() {
			before, after = slices.Clone(ranges[:i+1]), slices.Clone(ranges[i:])
			before[i].End, after[0].Start = r.Start+rows, r.Start+rows
			return before, after
		}
		rows -= r.Len()
	}
	return ranges, nil
}
