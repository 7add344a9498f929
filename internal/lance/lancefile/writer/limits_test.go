package writer

import (
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func TestARowPastTheLimitIsRefused(t *testing.T) {
	columns := arrow.NewSchema([]arrow.Field{{Name: "b", Type: arrow.BinaryTypes.Binary}}, nil)
	stored, err := schema.FromArrow(columns, 0)
	require.NoError(t, err)
	w, err := New(io.Discard, stored, lancefile.V21, Options{})
	require.NoError(t, err)
	offsets, untouched := arrow.GetBytes([]int32{0, maxRowSize + 1}), make([]byte, maxRowSize+1)
	value := array.NewData(arrow.BinaryTypes.Binary, 1, []*memory.Buffer{nil, memory.NewBufferBytes(offsets), memory.NewBufferBytes(untouched)}, nil, 0, 0)
	batch := array.NewRecordBatch(columns, []arrow.Array{array.MakeFromData(value)}, 1)
	alloclimit.Refused(t, "the limit is 1073741824", func() error { return w.Write(batch) })
}
