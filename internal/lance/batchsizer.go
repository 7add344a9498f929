package lance

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// batchSizer cuts ranges into batches.
type batchSizer struct {
	maxRows, maxBytes int64
	// probing is set until a batch has shown how far compressed values expand.
	probing   bool
	expansion float64
}

func newBatchSizer(maxRows, maxBytes int64, fields []arrow.Field) batchSizer {
	varies := slices.ContainsFunc(fields, func(f arrow.Field) bool { return !hasFixedSize(f.Type) })
	return batchSizer{maxRows: maxRows, maxBytes: maxBytes, probing: varies, expansion: 1}
}

// cut takes the next batch off the front of ranges, and guesses its size per row.
func (b *batchSizer) cut(ranges []lancefile.Range, sizes []RangeSize) (batch, rest []lancefile.Range, perRow float64) {
	const probeRows = 256
	maxRows := b.maxRows
	if b.probing {
		maxRows = min(maxRows, probeRows)
	}
	var rows int64
	var bytes float64
	for len(ranges) > 0 {
		next := &ranges[0]
		at, _ := slices.BinarySearchFunc(sizes, next.Start+1, func(s RangeSize, end int64) int { return cmp.Compare(s.Rows.End, end) })
		page := sizes[at]
		width := max(1, float64(page.DecodedBytes)/float64(page.Rows.End-page.Rows.Start))
		fitting := int64(min((float64(b.maxBytes)/b.expansion-bytes)/width, math.MaxUint32))
		if rows == 0 {
			fitting = max(fitting, 1)
		}
		n := min(next.Len(), page.Rows.End-next.Start, maxRows-rows, fitting)
		if n <= 0 {
			break
		}
		batch = column.Add(batch, lancefile.Range{Start: next.Start, End: next.Start + n})
		rows, bytes = rows+n, bytes+float64(n)*width
		if next.Start += n; next.Len() == 0 {
			ranges = ranges[1:]
		}
	}
	return batch, ranges, bytes / float64(rows)
}

// learn compares a batch with the guess that it was cut by.
func (b *batchSizer) learn(batch arrow.RecordBatch, perRow float64) {
	var size int64
	for _, values := range batch.Columns() {
		size += sizeOf(values.Data())
	}
	b.probing = false
	b.expansion = max(1, float64(size)/(perRow*float64(batch.NumRows())))
}

// sizeOf is Arrow's SizeInBytes without the dictionaries, which do not grow with the batch.
func sizeOf(data arrow.ArrayData) int64 {
	var size int64
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += int64(buffer.Len())
		}
	}
	for _, child := range data.Children() {
		size += sizeOf(child)
	}
	return size
}
