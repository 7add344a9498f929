package ngram_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
	"github.com/lancebeam/lancebeam/ngram"
)

func TestConformance(t *testing.T) { kindtest.Conform(t, "text", ngram.Params{}) }

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "text", NumSegments: 2, Params: ngram.Params{}})
}
