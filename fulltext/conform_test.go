package fulltext_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/fulltext"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func TestConformance(t *testing.T) {
	kindtest.Conform(t, "text", fulltext.Params{WithPosition: new(true)})
}

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "text", NumSegments: 2, Params: fulltext.Params{WithPosition: new(true)}})
}
