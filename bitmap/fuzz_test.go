package bitmap_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Type: "bitmap", Column: "key", NumSegments: 2})
}
