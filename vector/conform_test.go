package vector_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
	"github.com/lancebeam/lancebeam/vector"
)

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Type: "ivf_pq", Column: "v", NumSegments: 2, Settings: index.Settings{NumPartitions: 2, NumSubVectors: 2, NumBits: 4}})
}

func FuzzGraphFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "v", NumSegments: 2, Params: vector.Params{Type: "ivf_hnsw_sq", NumPartitions: 2, M: 4}})
}

func FuzzRabitFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "v", NumSegments: 2, Params: vector.Params{Type: "ivf_rq", NumPartitions: 2}})
}

func TestConformance(t *testing.T) {
	for _, params := range []vector.Params{
		{NumPartitions: 3, NumSubVectors: 2, NumBits: 4},
		{Type: "ivf_sq", NumPartitions: 3},
		{Type: "ivf_flat", NumPartitions: 3},
		{Type: "ivf_rq", NumPartitions: 3},
		{Type: "ivf_hnsw_sq", NumPartitions: 3},
	} {
		t.Run(params.IndexType(), func(t *testing.T) { kindtest.Conform(t, "v", params) })
	}
}
