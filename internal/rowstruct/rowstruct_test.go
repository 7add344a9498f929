package rowstruct

import (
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
)

func TestTheSmallestFloat16(t *testing.T) {
	b := array.NewFloat16Builder(memory.DefaultAllocator)
	b.Append(float16.FromBits(1))
	var x float32
	set, err := setterFor(reflect.TypeOf(x), b.Type())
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
		set, err := setterFor(reflect.TypeOf(got), b.Type())
		require.NoError(t, err)
		require.NoError(t, set(reflect.ValueOf(&got).Elem(), b.NewArray(), 0))
		require.Equal(t, want, got)
	}
}
