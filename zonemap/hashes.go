package zonemap

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/cespare/xxhash/v2"
)

// checkHashable refuses the types that stock Lance cannot look up in a filter.
func checkHashable(t arrow.DataType) error {
	switch id := t.ID(); {
	case arrow.IsInteger(id), arrow.IsBaseBinary(id), slices.Contains([]arrow.Type{
		arrow.FLOAT32, arrow.FLOAT64, arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP,
	}, id):
		return nil
	}
	return fmt.Errorf("type %s is not supported: it takes integers, floats of 32 or 64 bits, dates, times, timestamps, strings or binary of any length", t)
}

// hashes are values as a filter takes them: the XXH64 of their bytes in Arrow.
type hashes struct {
	// size is that of a new filter.
	size int
	all  []uint64
}

func (h *hashes) load(nulls []uint64, column arrow.Array, addresses []uint64) ([]uint64, error) {
	h.all = slices.Grow(h.all[:0], column.Len())[:column.Len()]
	if hashEach(h.all, column); column.NullN() == 0 {
		return nulls, nil
	}
	kept := h.all[:0]
	for i, hash := range h.all {
		if column.IsNull(i) {
			nulls = append(nulls, addresses[i])
		} else {
			kept = append(kept, hash)
		}
	}
	h.all = kept
	return nulls, nil
}

// hashEach gives a null an arbitrary hash.
func hashEach(out []uint64, column arrow.Array) {
	if len(out) == 0 {
		return
	}
	switch c := column.(type) {
	case *array.String:
		hashStrings(out, c.ValueOffsets(), c.ValueBytes())
	case *array.Binary:
		hashStrings(out, c.ValueOffsets(), c.ValueBytes())
	case *array.LargeString:
		hashStrings(out, c.ValueOffsets(), c.ValueBytes())
	case *array.LargeBinary:
		hashStrings(out, c.ValueOffsets(), c.ValueBytes())
	default:
		width := column.DataType().(arrow.FixedWidthDataType).Bytes()
		data := column.Data().Buffers()[1].Bytes()[column.Data().Offset()*width:]
		for i := range out {
			out[i] = xxhash.Sum64(data[i*width:][:width])
		}
	}
}

// hashStrings takes the data from the first offset on.
func hashStrings[T int32 | int64](out []uint64, offsets []T, data []byte) {
	for i := range out {
		out[i] = xxhash.Sum64(data[offsets[i]-offsets[0] : offsets[i+1]-offsets[0]])
	}
}

func (h *hashes) addTo(z *zone, start, end int) {
	if z.filter == nil {
		z.filter = make(splitBlock, h.size)
	}
	z.filter.add(h.all[start:end])
}

func (h *hashes) fault(z *zone, i int) string {
	if !z.filter.mayHold(h.all[i]) {
		return "the row's value is missing from its zone's filter"
	}
	return ""
}
