package collect

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
)

func TestImpossibleValuesAreErrors(t *testing.T) {
	text := arrow.BinaryTypes.String
	for want, work := range map[string]func(a *Arena){
		"more than the offsets of type utf8 can address": func(a *Arena) {
			b := a.New(text)
			AppendOffsets(b, []int64{0, math.MaxInt32})
			AppendOffsets(b, []int64{0, 1})
		},
		"can address: read fewer at a time": func(a *Arena) {
			value := a.New(text)
			value.Bytes().Extend(1<<22, 1)
			value.EndValue()
			a.New(text).Repeat(value, 1<<10)
		},
		"offset 3 follows offset 5":   func(a *Arena) { AppendOffsets(a.New(text), []int64{0, 5, 3, 9}) },
		"has 0 values where 4 belong": func(a *Arena) { b := a.New(text); AppendOffsets(b, []int64{0, 4}); b.Finish() },
		"do not fit the type int32":   func(a *Arena) { a.New(arrow.PrimitiveTypes.Int32).Extend(1, 8) },
		"that one read may take":      func(a *Arena) { a.New(arrow.PrimitiveTypes.Int32).AppendNulls(1 << 40) },
		"a map has a null key": func(a *Arena) {
			b := a.New(arrow.MapOf(text, text))
			AppendOffsets(b, []int64{0, 1})
			b.Children[0].AppendZeros(1)
			b.Children[0].Children[0].SetNull(0)
			b.Finish()
		},
	} {
		mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
		arena := NewArena(mem, 1<<24)
		require.ErrorContains(t, arena.Run(func() error { work(arena); return nil }), want)
		arena.Release()
		mem.AssertSize(t, 0)
	}
}

func TestAppendKeysOfAnEmptyDictionary(t *testing.T) {
	arena := NewArena(memory.DefaultAllocator, 1<<20)
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.PrimitiveTypes.Int64}
	seven, nulls, out := arena.New(dataType.ValueType), arena.New(dataType), arena.New(dataType)
	View[int64](seven.Extend(1, 8))[0] = 7
	nulls.AppendNulls(1)
	out.Repeat(seven, 1)
	out.Append(nulls, 0, 1)
	text, err := out.Finish().MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, `[7, null]`, string(text))
}
