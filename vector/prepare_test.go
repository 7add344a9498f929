package vector

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func TestDefaultsFitTheBudget(t *testing.T) {
	rows, err := array.NewRecordReader(arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil), nil)
	require.NoError(t, err)
	table, err := lance.Create(t.Context(), t.TempDir(), rows)
	require.NoError(t, err)
	for _, c := range []struct {
		kind                   indexkind.Kind
		rows, memory           int64
		dim                    int32
		partitions, subVectors int
	}{
		{PQ, 1e6, 1 << 30, 128, 122, 8},
		{Flat, 1e6, 1 << 30, 128, 244, 0},
		{PQ, 1e10, 1 << 30, 1536, 4096, 96},
		{SQ, 1e10, 256 << 20, 8192, 341, 0},
	} {
		var spec indexkind.Spec
		target := indexkind.Target{
			Table: table, Type: arrow.FixedSizeListOf(c.dim, arrow.PrimitiveTypes.Float32), Rows: c.rows, SegmentRows: c.rows, Memory: c.memory,
		}
		require.NoError(t, c.kind.Prepare(t.Context(), &spec, target))
		require.Equal(t, []int{c.partitions, c.subVectors}, []int{spec.NumPartitions, spec.NumSubVectors})

		spec.NumPartitions = 500_000
		require.ErrorContains(t, c.kind.Prepare(t.Context(), &spec, target), "give it more memory")
	}
}
