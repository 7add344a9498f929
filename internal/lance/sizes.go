package lance

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// RangeSize is the size of some columns over a range of physical rows.
type RangeSize struct {
	Rows RowRange
	// Bytes is what they take in the data files.
	Bytes int64
	// DecodedBytes estimates what they take in memory.
	DecodedBytes int64
}

// ColumnSizes returns the size of the given columns, or of all if there are
// none, from the metadata of a fragment's files. The ranges cover the fragment
// in order, and end wherever a page of any of the columns does.
func (t *Table) ColumnSizes(ctx context.Context, fragmentID uint32, columns []string) ([]RangeSize, error) {
	r, err := t.openForSizes(ctx, fragmentID, columns)
	if err != nil {
		return nil, err
	}
	defer r.close()
	return r.sizes(), nil
}

func (t *Table) openForSizes(ctx context.Context, fragmentID uint32, columns []string) (*fragmentReader, error) {
	outputs, err := t.project(columns)
	if err != nil {
		return nil, err
	}
	f, err := t.fragment(fragmentID)
	if err != nil {
		return nil, err
	}
	return t.openColumns(ctx, f, outputs)
}

func (r *fragmentReader) sizes() []RangeSize {
	var stored []column.Extents
	var madeUp int64 // bytes per row of the columns that no file holds
	for i, c := range r.columns {
		if c == nil || len(c.shares) == 0 {
			madeUp += slotSize(r.outputs[i].field.Type)
			continue
		}
		for _, s := range c.shares {
			stored = append(stored, s.column.Extents())
		}
	}
	return r.addUp(stored, madeUp)
}

func (r *fragmentReader) addUp(stored []column.Extents, madeUp int64) []RangeSize {
	ends := []int64{0, int64(r.fragment.PhysicalRows)}
	for _, extents := range stored {
		for _, e := range extents {
			ends = append(ends, min(e.Rows.End, ends[1]))
		}
	}
	slices.Sort(ends)
	ends = slices.Compact(ends)
	sizes := make([]RangeSize, len(ends)-1)
	for i := range sizes {
		rows := lancefile.Range{Start: ends[i], End: ends[i+1]}
		sizes[i] = RangeSize{Rows: RowRange(rows), DecodedBytes: madeUp * rows.Len()}
		for _, extents := range stored {
			e := extents.Within(rows)
			sizes[i].Bytes += e.Bytes
			sizes[i].DecodedBytes += e.DecodedBytes
		}
	}
	return sizes
}

// slotSize returns what a row takes in memory even if it is null.
func slotSize(t arrow.DataType) int64 {
	switch t := t.(type) {
	case arrow.FixedWidthDataType:
		return int64(t.BitWidth()+7) / 8
	case *arrow.FixedSizeListType:
		return min(slotSize(t.Elem())*int64(t.Len()), math.MaxInt32)
	case *arrow.StructType:
		var size int64
		for _, f := range t.Fields() {
			size += slotSize(f.Type)
		}
		return size
	}
	return 4
}

// hasFixedSize reports whether all values of a type take the same memory.
func hasFixedSize(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.FixedSizeListType, *arrow.StructType:
		return !slices.ContainsFunc(t.(arrow.NestedType).Fields(), func(f arrow.Field) bool { return !hasFixedSize(f.Type) })
	case *arrow.DictionaryType:
		return false
	case arrow.FixedWidthDataType, *arrow.NullType:
		return true
	}
	return false
}
