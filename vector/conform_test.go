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

func TestConformance(t *testing.T) {
	for _, params := range []vector.Params{
		{NumPartitions: 3, NumSubVectors: 2, NumBits: 4},
		{Type: "ivf_sq", NumPartitions: 3},
		{Type: "ivf_flat", NumPartitions: 3},
	} {
		t.Run(params.IndexType(), func(t *testing.T) { kindtest.Conform(t, "v", params) })
	}
}
