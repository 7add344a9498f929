package bitmap

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// The batch is a slice, and one of its null lists spans elements.
func TestLabelsBelongToTheirRows(t *testing.T) {
	elements, _, err := array.FromJSON(memory.DefaultAllocator, arrow.BinaryTypes.String, strings.NewReader(`["cut", "a", null, "hidden", "b", "b"]`))
	require.NoError(t, err)
	offsets := []int32{0, 1, 3, 4, 4, 4, 6}
	buffers := []*memory.Buffer{memory.NewBufferBytes([]byte{0b101011}), memory.NewBufferBytes(arrow.GetBytes(offsets))}
	lists := array.NewListData(array.NewData(arrow.ListOf(elements.DataType()), 5, buffers, []arrow.ArrayData{elements.Data()}, 2, 1))
	codec, err := sortkey.For(elements.DataType())
	require.NoError(t, err)

	var entries []string
	var nulls, nullLists []uint64
	var rows int
	require.NoError(t, eachInBatch(&labels{codec: codec}, lists, offsets, []uint64{10, 11, 12, 13, 14}, func(l *labels) error {
		for i, id := range l.IDs {
			entries = append(entries, fmt.Sprintf("%s %d", l.Bytes(i), id))
		}
		nulls, nullLists, rows = append(nulls, l.nulls...), append(nullLists, l.nullLists...), rows+l.rows
		return nil
	}))
	require.Equal(t, []string{"a 10", "b 14", "b 14"}, entries)
	require.Equal(t, []uint64{10}, nulls)
	require.Equal(t, []uint64{11, 13}, nullLists)
	require.Equal(t, 5, rows)
}
