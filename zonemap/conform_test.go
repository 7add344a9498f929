package zonemap_test

import (
	"testing"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/testutil/kindtest"
	"github.com/lancebeam/lancebeam/zonemap"
)

func TestConformance(t *testing.T) { kindtest.Conform(t, "key", zonemap.Params{RowsPerZone: 32}) }

func FuzzIndexFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "key", NumSegments: 2, Params: zonemap.Params{RowsPerZone: 32}})
}

var smallFilters = zonemap.BloomFilterParams{NumberOfItems: 32}

func TestBloomFilterConformance(t *testing.T) { kindtest.Conform(t, "key", smallFilters) }

func FuzzBloomFilterFiles(f *testing.F) {
	kindtest.Files(f, index.Options{Column: "key", NumSegments: 2, Params: smallFilters})
}
