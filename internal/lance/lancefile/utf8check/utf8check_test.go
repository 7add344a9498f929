package utf8check

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestAgreesWithCheckingEachValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	// The halves of é are valid only within one value.
	pieces := []string{"", "", "a", strings.Repeat("x", 31), strings.Repeat("y", 40), "天", "\xc3", "\xa9", "\xff"}
	outcomes := map[bool]int{}
	for round := range 20_000 {
		b := array.NewBuilder(memory.DefaultAllocator, []arrow.DataType{arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString}[round%2])
		values, valid, want := make([]string, 4), make([]bool, 4), true
		for i := range values {
			values[i], valid[i] = pieces[rng.IntN(len(pieces))]+pieces[rng.IntN(len(pieces))], rng.IntN(5) > 0
			want = want && (i == 0 || !valid[i] || utf8.ValidString(values[i]))
		}
		b.(interface{ AppendValues([]string, []bool) }).AppendValues(values, valid)
		a := array.NewSlice(b.NewArray(), 1, 4)
		parent, err := array.NewStructArray([]arrow.Array{a}, []string{"s"})
		require.NoError(t, err)
		keys := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.PrimitiveTypes.Int8, 1)
		dictionary := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: keys.DataType(), ValueType: a.DataType()}, keys, a)
		for _, form := range []arrow.Array{a, parent, dictionary} {
			require.Equal(t, want, Array(form.Data()) == nil, "%q %v", values, valid)
		}
		outcomes[want]++
	}
	require.Greater(t, min(outcomes[true], outcomes[false]), 1000)
}

func TestASliceAnswersForItsOwnRows(t *testing.T) {
	text := arrow.BinaryTypes.String
	for _, kind := range []arrow.DataType{arrow.ListOf(text), arrow.LargeListOf(text), arrow.FixedSizeListOf(2, text)} {
		b := array.NewStructBuilder(memory.DefaultAllocator, arrow.StructOf(arrow.Field{Name: "list", Type: kind}))
		lists := b.FieldBuilder(0).(array.ListLikeBuilder)
		for _, last := range []string{"a", "\xff", "é"} {
			b.Append(true)
			lists.Append(true)
			lists.ValueBuilder().(*array.StringBuilder).AppendValues([]string{"x", last}, nil)
		}
		all := b.NewArray()
		for row := range int64(3) {
			require.Equal(t, row == 1, Array(array.NewSliceData(all.Data(), row, row+1)) != nil, "row %d of %s", row, kind)
		}
	}
}
