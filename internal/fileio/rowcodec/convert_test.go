package rowcodec

import (
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

var f16, f32, f64 = arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64

// sliced returns an array of the values that starts within its buffers.
func sliced(t *testing.T, typ arrow.DataType, values string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader("["+strings.Repeat("0,", 11)+values+"]"))
	require.NoError(t, err)
	return array.NewSlice(a, 11, int64(a.Len()))
}

func TestFloat16IsRoundedAndKeepsSmallValues(t *testing.T) {
	narrow, err := convert(sliced(t, f32, "0.3, null, -1e-5"), f16)
	require.NoError(t, err)
	wide, err := convert(narrow, f64)
	require.NoError(t, err)
	require.Equal(t, []any{1229 * 0x1p-12, nil, -168 * 0x1p-24}, []any{wide.GetOneForMarshal(0), wide.GetOneForMarshal(1), wide.GetOneForMarshal(2)})
}

func TestNoNumberBecomesInfinite(t *testing.T) {
	for _, c := range []struct {
		from, to arrow.DataType
		value    string
	}{{f64, f32, "-1e39"}, {f32, f16, "70000"}, {arrow.PrimitiveTypes.Int32, f16, "2049"}} {
		_, err := convert(sliced(t, c.from, c.value), c.to)
		require.ErrorContains(t, err, "do not fit", c.value)
	}
	infinite, err := convert(sliced(t, f64, `"Inf"`), f32)
	require.NoError(t, err)
	require.Equal(t, float32(math.Inf(1)), infinite.(*array.Float32).Value(0))
}
