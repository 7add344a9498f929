package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
)

// Extent is the size of some rows of a column, usually those of one page.
type Extent struct {
	Rows lancefile.Range
	// Bytes is what the rows take in the file.
	Bytes int64
	// DecodedBytes estimates what they take in memory. It is close for fixed-width
	// types, and a guess for compressed text.
	DecodedBytes int64
}

// Extents cover the rows of a column from 0, in order and without gaps.
type Extents []Extent

func (x Extents) rows() int64 {
	if len(x) == 0 {
		return 0
	}
	return x[len(x)-1].Rows.End
}

// Within returns the size of some rows, taking those of one extent to be alike.
func (x Extents) Within(rows lancefile.Range) Extent {
	sum := Extent{Rows: rows}
	for _, e := range x[x.find(rows.Start):] {
		if e.Rows.Start >= rows.End {
			break
		}
		// Rounding each boundary, not each share, makes the shares add up.
		upTo := func(size, row int64) int64 {
			row = min(max(row, e.Rows.Start), e.Rows.End)
			return int64(float64(size) * (float64(row-e.Rows.Start) / float64(max(1, e.Rows.Len()))))
		}
		sum.Bytes += upTo(e.Bytes, rows.End) - upTo(e.Bytes, rows.Start)
		sum.DecodedBytes += upTo(e.DecodedBytes, rows.End) - upTo(e.DecodedBytes, rows.Start)
	}
	return sum
}

// Include adds the sizes of other to e.
func (e *Extent) Include(other Extent) {
	e.Bytes += other.Bytes
	e.DecodedBytes += other.DecodedBytes
}

// Combine adds up columns with the same rows, at the boundaries of the finest.
func Combine(columns []Extents) Extents {
	finest := slices.MaxFunc(columns, func(a, b Extents) int { return len(a) - len(b) })
	sum := make(Extents, len(finest))
	for i, e := range finest {
		sum[i].Rows = e.Rows
		for _, x := range columns {
			sum[i].Include(x.Within(e.Rows))
		}
	}
	return sum
}

// DecodedSize estimates the memory of n values, given a guess at the bytes of
// their content. The guess counts only if the type's width is not fixed.
func DecodedSize(t arrow.DataType, n int64, content float64) int64 {
	const offsetBytes = 4
	size := content + offsetBytes*float64(n)
	if bits, fixed := fixedBits(t); fixed {
		size = bits / 8 * float64(n)
	}
	return int64(min(max(size, 0), collect.MaxCount))
}

func fixedBits(t arrow.DataType) (bits float64, fixed bool) {
	switch t := t.(type) {
	case *arrow.NullType:
		return 0, true
	case arrow.FixedWidthDataType:
		return float64(t.BitWidth()), true
	case *arrow.FixedSizeListType:
		bits, fixed = fixedBits(t.Elem())
		return bits * float64(t.Len()), fixed
	}
	return 0, false
}

// Expect tells out how much the given rows will probably add to it.
func (x Extents) Expect(ranges []lancefile.Range, out *collect.Builder) {
	if len(ranges) == 0 {
		return
	}
	rows, hull := Count(ranges), lancefile.Range{Start: ranges[0].Start, End: ranges[len(ranges)-1].End}
	size := float64(x.Within(hull).DecodedBytes) * float64(rows) / float64(hull.Len())
	out.Expect(rows, int(min(size, collect.MaxCount)))
}
