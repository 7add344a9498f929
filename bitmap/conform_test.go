package bitmap_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/bitmap"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
)

func TestConformance(t *testing.T) { kindtest.Conform(t, "key", bitmap.Params{}) }

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "key", NumSegments: 2, Params: bitmap.Params{}})
}

func TestLabelListConformance(t *testing.T) { kindtest.Conform(t, "tags", bitmap.LabelListParams{}) }

func FuzzLabelListFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "tags", NumSegments: 2, Params: bitmap.LabelListParams{}})
}
