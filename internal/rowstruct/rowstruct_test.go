package rowstruct

import (
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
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
