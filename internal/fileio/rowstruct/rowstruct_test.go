package rowstruct

import (
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

func TestTheSmallestFloat16(t *testing.T) {
	b := array.NewFloat16Builder(memory.DefaultAllocator)
	b.Append(float16.FromBits(1))
	var x float32
	set, err := setterFor(reflect.TypeOf(x), arrow.Field{Type: b.Type()})
	require.NoError(t, err)
	require.NoError(t, set(reflect.ValueOf(&x).Elem(), b.NewArray(), 0))
	require.Equal(t, float32(0x1p-24), x)
}

func TestADecimalKeepsEveryDigit(t *testing.T) {
	for _, want := range []string{"1.50000", "-0.00001", "999999999999999999999999999999999.99997"} {
		unscaled, _ := new(big.Int).SetString(strings.Replace(want, ".", "", 1), 10)
		b := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 38, Scale: 5})
		b.Append(decimal128.FromBigInt(unscaled))
		var got string
		set, err := setterFor(reflect.TypeOf(got), arrow.Field{Type: b.Type()})
		require.NoError(t, err)
		require.NoError(t, set(reflect.ValueOf(&got).Elem(), b.NewArray(), 0))
		require.Equal(t, want, got)
	}
}

func TestJSONIsTextExceptInPlainBytes(t *testing.T) {
	const text = `{"a":[1,"é"]}`
	stored, err := new(jsonb.Encoder).Encode([]byte(text))
	require.NoError(t, err)
	b := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.LargeBinary)
	b.Append(stored)
	values := b.NewArray()
	type row struct {
		Text  *string         `lance:"meta"`
		Raw   json.RawMessage `lance:"meta"`
		Bytes []byte          `lance:"meta"`
	}
	d, err := NewDecoder(reflect.TypeFor[row](), []arrow.Field{jsonb.Stored(arrow.Field{Name: "meta", Type: jsonb.TextType})})
	require.NoError(t, err)
	var got row
	require.NoError(t, d.Decode(reflect.ValueOf(&got).Elem(), func(int) arrow.Array { return values }, 0))
	require.Equal(t, row{new(text), json.RawMessage(text), stored}, got)
}
