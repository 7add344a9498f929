package zonemap_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Type: "zonemap", Column: "key", NumSegments: 2, Settings: index.Settings{RowsPerZone: 32}})
}
