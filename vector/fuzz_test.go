package vector_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Type: "ivf_pq", Column: "v", NumSegments: 2, Settings: index.Settings{NumPartitions: 2, NumSubVectors: 2, NumBits: 4}})
}
