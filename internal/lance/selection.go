package lance

import (
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// selection is the rows of one batch.
type selection struct {
	// asked and live are physical offsets, with and without the deleted rows.
	asked, live []lancefile.Range
	// kept is live again, but counts through the rows of asked. It is nil where
	// reading live costs no more than reading asked.
	kept []lancefile.Range
	rows int
}

func selectRows(asked []lancefile.Range, deleted *roaring.Bitmap) selection {
	s := selection{asked: asked, live: asked, rows: column.Count(asked)}
	first, last := asked[0].Start, asked[len(asked)-1].End-1
	if deleted == nil || !deleted.IntersectsWithInterval(uint64(first), uint64(last+1)) {
		return s
	}
	runs := len(asked) + min(s.rows/2, int(deleted.CardinalityInRange(uint64(first), uint64(last+1))))
	s.live, s.kept, s.rows = make([]lancefile.Range, 0, runs), make([]lancefile.Range, 0, runs), 0
	holes, passed := deleted.Iterator(), int64(0)
	for _, r := range asked {
		holes.AdvanceIfNeeded(uint32(r.Start))
		for start := r.Start; start < r.End; {
			end := r.End
			if holes.HasNext() && int64(holes.PeekNext()) < end {
				end = int64(holes.Next())
			}
			s.keep(start, end, passed-r.Start)
			start = end + 1
		}
		passed += r.Len()
	}
	// A few long runs are quicker to fetch than to copy.
	if len(s.live) <= len(asked)+8 {
		s.asked, s.kept = s.live, nil
	}
	return s
}

func (s *selection) keep(start, end, shift int64) {
	if start < end {
		s.live = append(s.live, lancefile.Range{Start: start, End: end})
		s.kept = append(s.kept, lancefile.Range{Start: start + shift, End: end + shift})
		s.rows += int(end - start)
	}
}

// isFlat reports whether a type is cheapest to decode in bulk and filter afterwards.
func isFlat(t arrow.DataType) bool {
	id := t.ID()
	return arrow.IsPrimitive(id) || arrow.IsFixedSizeBinary(id) || arrow.IsBaseBinary(id)
}

// filter consumes flat values of the rows asked, and returns those of the live rows.
// It copies whole runs, where Arrow's filter kernel needs a mask and zeroed memory.
func (s *selection) filter(values arrow.Array, mem memory.Allocator) arrow.Array {
	defer values.Release()
	data, id := values.Data(), values.DataType().ID()
	in, offset := data.Buffers(), data.Offset()
	out := make([]*memory.Buffer, len(in))
	defer releaseAll(out)
	nulls := 0
	if values.NullN() > 0 {
		out[0], nulls = s.filterBits(in[0].Bytes(), offset, mem), array.UnknownNullCount
	}
	switch {
	case id == arrow.BOOL:
		out[1] = s.filterBits(in[1].Bytes(), offset, mem)
	case arrow.IsBinaryLike(id):
		out[1], out[2] = filterBinary(s, arrow.GetData[int32](in[1].Bytes())[offset:], in[2], mem)
	case arrow.IsLargeBinaryLike(id):
		out[1], out[2] = filterBinary(s, arrow.GetData[int64](in[1].Bytes())[offset:], in[2], mem)
	default:
		width := data.DataType().(arrow.FixedWidthDataType).Bytes()
		out[1] = newBuffer(mem, s.rows*width)
		s.filterFixed(out[1].Bytes(), in[1].Bytes()[offset*width:], int64(width))
	}
	return finish(array.NewData(data.DataType(), s.rows, out, nil, nulls, 0))
}

// filterFixed also works in place.
func (s *selection) filterFixed(dst, src []byte, width int64) {
	at := 0
	for _, r := range s.kept {
		at += copy(dst[at:], src[r.Start*width:r.End*width])
	}
}

func (s *selection) filterBits(src []byte, offset int, mem memory.Allocator) *memory.Buffer {
	out := newBitmap(mem, s.rows)
	dst, at := out.Bytes(), uint(0)
	for _, r := range s.kept {
		if r.Len() >= 256 {
			bitutil.CopyBitmap(src, offset+int(r.Start), int(r.Len()), dst, int(at))
			at += uint(r.Len())
			continue
		}
		for i, end := uint(offset)+uint(r.Start), uint(offset)+uint(r.End); i < end; i, at = i+1, at+1 {
			dst[at/8] |= src[i/8] >> (i % 8) & 1 << (at % 8)
		}
	}
	return out
}

func filterBinary[T int32 | int64](s *selection, offsets []T, values *memory.Buffer, mem memory.Allocator) (_, _ *memory.Buffer) {
	var size T
	for _, r := range s.kept {
		size += offsets[r.End] - offsets[r.Start]
	}
	outOffsets, outValues := newBuffer(mem, (s.rows+1)*int(unsafe.Sizeof(size))), newBuffer(mem, int(size))
	ends, dst, at := arrow.GetData[T](outOffsets.Bytes()), outValues.Bytes(), T(0)
	ends[0], ends = 0, ends[1:]
	for _, r := range s.kept {
		start, end := offsets[r.Start], offsets[r.End]
		for i, offset := range offsets[r.Start+1 : r.End+1] {
			ends[i] = offset - start + at
		}
		if ends = ends[r.Len():]; start < end {
			at += T(copy(dst[at:], values.Bytes()[start:end]))
		}
	}
	return outOffsets, outValues
}
