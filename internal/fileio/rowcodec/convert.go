package rowcodec

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

var errUnrelated = errors.New("the types are unrelated")

// family names the types that hold the same sort of value.
func family(t arrow.DataType) string {
	switch id := t.ID(); {
	case arrow.IsInteger(id) || arrow.IsFloating(id):
		return "number"
	case arrow.IsDecimal(id):
		return "decimal"
	case id == arrow.DATE32 || id == arrow.DATE64:
		return "date"
	case id == arrow.TIME32 || id == arrow.TIME64:
		return "time"
	case id == arrow.TIMESTAMP:
		return fmt.Sprint("timestamp, zoned: ", t.(*arrow.TimestampType).TimeZone != "")
	case id == arrow.DURATION:
		return "duration"
	}
	return t.String()
}

// convert's result is Go's memory or a itself, and needs no release.
func convert(a arrow.Array, to arrow.DataType) (arrow.Array, error) {
	switch {
	case arrow.TypeEqual(a.DataType(), to):
		return a, nil
	case family(a.DataType()) != family(to):
		return nil, errUnrelated
	}
	converted, err := cast(a, to)
	if err != nil {
		return nil, fmt.Errorf("values of type %s do not fit type %s: %w", a.DataType(), to, err)
	}
	return converted, nil
}

// cast leaves to Arrow all but float16, which it gets wrong, and the narrowing of
// floats, where it turns large values into infinities.
func cast(a arrow.Array, to arrow.DataType) (arrow.Array, error) {
	switch from := a.DataType().ID(); {
	case from == arrow.FLOAT16:
		wide, _ := mapValues(a, arrow.PrimitiveTypes.Float32, func(n float16.Num) (float32, bool) { return half.Float32(n), true })
		return cast(wide, to)
	case to.ID() == arrow.FLOAT16:
		wide, err := cast(a, arrow.PrimitiveTypes.Float64)
		if err != nil {
			return nil, err
		}
		mayRound := arrow.IsFloating(from)
		return mapValues(wide, to, func(v float64) (float16.Num, bool) {
			n, fits := half.Nearest(v)
			return n, fits && (mayRound || float64(half.Float32(n)) == v)
		})
	}
	converted, err := compute.CastArray(context.Background(), a, compute.SafeCastOptions(to))
	if wide, ok := a.(*array.Float64); ok && err == nil && to.ID() == arrow.FLOAT32 {
		for i, v := range converted.(*array.Float32).Values() {
			if (v > math.MaxFloat32 || v < -math.MaxFloat32) && a.IsValid(i) && !math.IsInf(wide.Value(i), 0) {
				return nil, errMisfit(wide.Value(i))
			}
		}
	}
	return converted, err
}

func errMisfit(value any) error { return fmt.Errorf("one of them is %v", value) }

// mapValues converts each value of a, and keeps its nulls.
func mapValues[From, To arrow.FixedWidthType](a arrow.Array, t arrow.DataType, f func(From) (_ To, fits bool)) (arrow.Array, error) {
	offset := a.Data().Offset() % 8 // so that the validity can be shared
	values := make([]To, offset+a.Len())
	for i, v := range arrow.GetValues[From](a.Data(), 1) {
		var fits bool
		if values[offset+i], fits = f(v); !fits && a.IsValid(i) {
			return nil, errMisfit(v)
		}
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}
	if a.NullN() > 0 {
		buffers[0] = memory.NewBufferBytes(a.NullBitmapBytes()[a.Data().Offset()/8:])
	}
	return array.MakeFromData(array.NewData(t, a.Len(), buffers, nil, a.NullN(), offset)), nil
}
