package jsonindex_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
	"github.com/lancebeam/lancebeam/jsonindex"
)

var smallPages = jsonindex.Params{Path: "n", TargetIndexParameters: `{"page_size": 64}`}

func TestConformance(t *testing.T) { kindtest.Conform(t, "doc", smallPages) }

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "doc", NumSegments: 2, Params: smallPages})
}
