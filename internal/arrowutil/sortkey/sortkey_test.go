package sortkey

import (
	"bytes"
	"cmp"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func arrayOf(t arrow.DataType, rows int, buffers ...[]byte) arrow.Array {
	all := []*memory.Buffer{nil}
	for _, b := range buffers {
		all = append(all, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(t, rows, all, nil, 0, 0))
}

func TestAKeyPastTheLimitIsRefused(t *testing.T) {
	data, fixed := make([]byte, MaxLength+1), &arrow.FixedSizeBinaryType{ByteWidth: MaxLength + 1}
	codec, err := For(arrow.BinaryTypes.Binary)
	require.NoError(t, err)
	require.NoError(t, codec.Append(&List{Wide: true}, arrayOf(codec.Type, 1, arrow.GetBytes([]int32{0, MaxLength}), data)))
	alloclimit.Refused(t, "the limit for a key is 16777216", func() error {
		return codec.Append(&List{Wide: true}, arrayOf(codec.Type, 1, arrow.GetBytes([]int32{0, MaxLength + 1}), data))
	})
	_, err = For(fixed)
	require.ErrorContains(t, err, "the limit for a key is 16777216")
}

// order compares a's two values. It is 0 where Go's order is not the total one.
func order(a arrow.Array) int {
	switch a := a.(type) {
	case *array.Int8:
		return cmp.Compare(a.Value(0), a.Value(1))
	case *array.Int64:
		return cmp.Compare(a.Value(0), a.Value(1))
	case *array.Uint16:
		return cmp.Compare(a.Value(0), a.Value(1))
	case *array.Decimal128:
		return a.Value(0).Cmp(a.Value(1))
	case *array.Float32:
		return floatOrder(a.Value(0), a.Value(1))
	case *array.Float64:
		return floatOrder(a.Value(0), a.Value(1))
	}
	return 0
}

func floatOrder[T float32 | float64](a, b T) int {
	if a < b || a > b {
		return cmp.Compare(a, b)
	}
	return 0
}

// FuzzKeys takes any bits for two values, whose keys must keep the order and the bits.
func FuzzKeys(f *testing.F) {
	f.Add([]byte("\x00\x80\xff\x7f\x01\x00\xc0\xff\x00\x00\x00\x00\x00\x00\xf0\xff\x03"))
	p := arrow.PrimitiveTypes
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, kind := range []arrow.DataType{
			p.Int8, p.Int64, p.Uint16, p.Float32, p.Float64, arrow.FixedWidthTypes.Float16,
			&arrow.Decimal128Type{Precision: 38}, &arrow.FixedSizeBinaryType{ByteWidth: 3},
		} {
			codec, err := For(kind)
			require.NoError(t, err)
			bits := arrow.GetBytes(make([]uint64, 4))[:2*codec.width]
			copy(bits, data)
			values := arrayOf(kind, 2, bits)
			keys := [][]byte{codec.Key(values, 0), codec.Key(values, 1)}
			if want := order(values); want != 0 {
				require.Equal(t, want, bytes.Compare(keys[0], keys[1]), kind)
			}
			require.Equal(t, bits, codec.Array(keys).Data().Buffers()[1].Bytes(), kind)
		}
	})
}
