package btree_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/indexfuzz"
)

func FuzzIndexFiles(f *testing.F) {
	indexfuzz.Files(f, index.Options{Type: "btree", Column: "key", NumSegments: 2, Settings: index.Settings{PageSize: 32}})
}
