package btree_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/btree"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func TestConformance(t *testing.T) { kindtest.Conform(t, "key", btree.Params{PageSize: 32}) }

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "key", NumSegments: 2, Params: btree.Params{PageSize: 32}})
}
