package vector

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

func TestDefaultGraphsFitTheBudget(t *testing.T) {
	for _, name := range []string{model.HNSWSQ, model.HNSWPQ, model.HNSWFlat} {
		for _, memory := range []int64{128 << 20, 1 << 30} {
			k, p, space := kind{name}, Params{M: defaultM}, model.Space{Element: model.Float32, Dim: 768}
			partitions := k.defaultPartitions(indexkind.Spec{}, p, space, indexkind.Target{SegmentRows: 1e6, Memory: memory})
			require.Less(t, unevenness*1e6/int64(partitions)*k.nodeBytes(p, space), memory/2, name)
		}
	}
}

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
		{kind{model.PQ}, 1e6, 1 << 30, 128, 122, 8},
		{kind{model.Flat}, 1e6, 1 << 30, 128, 244, 0},
		{kind{model.PQ}, 1e10, 1 << 30, 1536, 4096, 96},
		{kind{model.SQ}, 1e10, 256 << 20, 8192, 341, 0},
		{kind{model.RQ}, 1e6, 1 << 30, 128, 244, 0},
		{kind{model.HNSWSQ}, 5e5, 1 << 30, 128, 1, 0},
		{kind{model.HNSWSQ}, 1e8, 64 << 30, 768, 95, 0},
	} {
		var spec indexkind.Spec
		target := indexkind.Target{
			Table: table, Type: arrow.FixedSizeListOf(c.dim, arrow.PrimitiveTypes.Float32), Rows: c.rows, SegmentRows: c.rows, Memory: c.memory,
		}
		require.NoError(t, c.kind.Prepare(t.Context(), &spec, target))
		require.Equal(t, []int{c.partitions, c.subVectors}, []int{paramsOf(spec).NumPartitions, paramsOf(spec).NumSubVectors})

		spec.Settings = indexkind.SettingsOf(Params{NumPartitions: 500_000})
		require.ErrorContains(t, c.kind.Prepare(t.Context(), &spec, target), "give it more memory")
	}
}
