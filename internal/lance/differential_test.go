package lance_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var seeds = flag.Int("seeds", 20, "how many random histories to compare with stock Lance")

func TestRandomHistoriesReadAsInStockLance(t *testing.T) {
	variants := []struct{ version, stable, deferRemap string }{
		{"2.2", "False", "False"}, {"2.2", "True", "False"}, {"2.2", "False", "True"},
		{"2.1", "False", "False"}, {"2.1", "True", "False"}, {"2.1", "False", "True"},
		{"2.0", "False", "False"}, {"2.0", "True", "False"}, {"2.0", "False", "True"},
		{"0.1", "False", "False"},
	}
	for seed := range *seeds {
		v := variants[seed%len(variants)]
		t.Run(fmt.Sprintf("seed %d of %s", seed, v.version), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(uint64(seed), 0))
			f.stock("history = random_tables.History(t, %d, %q, %s, %s)", seed, v.version, v.stable, v.deferRemap)
			for range 4 {
				t.Log(string(f.stock("[history.step() for _ in range(3)]")))
				table := f.open()
				require.Equal(t, v.version, table.FileVersion())
				options := lance.ScanOptions{BatchRows: 40 + random.IntN(400), Parallelism: random.IntN(4)}
				f.requireSameScan(table, options)
				if options.Columns = memberPaths("", table.Schema().Fields()); options.Columns != nil {
					f.requireSameScan(f.excerpt(table, options.Columns), options)
				}
				requireRowIDsLead(t, table)
			}
		})
	}
}

// memberPaths returns the paths of the innermost members of struct columns.
func memberPaths(prefix string, fields []arrow.Field) (paths []string) {
	for _, f := range fields {
		if s, ok := f.Type.(*arrow.StructType); ok {
			paths = append(paths, memberPaths(prefix+f.Name+".", s.Fields())...)
		} else if prefix != "" {
			paths = append(paths, prefix+f.Name)
		}
	}
	return paths
}

func allFragments(table *lance.Table) *roaring.Bitmap {
	ids := roaring.New()
	for _, f := range table.Fragments() {
		ids.Add(f.ID)
	}
	return ids
}

// requireRowIDsLead checks that a locator finds every live row, and no other.
func requireRowIDsLead(t testing.TB, table *lance.Table) {
	locator, err := table.Locator(t.Context(), lance.IndexSegment{Fragments: allFragments(table)}, false)
	require.NoError(t, err)
	want, got := map[uint64]uint64{}, map[uint64]uint64{}
	addresses := numbers(t, table, lance.RowAddress, lance.ScanOptions{})
	for i, id := range numbers(t, table, lance.RowID, lance.ScanOptions{}) {
		want[id] = addresses[i]
	}
	for _, near := range numbers(t, table, lance.RowID, lance.ScanOptions{IncludeDeleted: true}) {
		for _, id := range []uint64{near - 1, near, near + 1} {
			if address, ok := locator.Locate(id); ok {
				got[id] = address
			}
		}
	}
	require.Equal(t, want, got)
}

func TestTablesOfOldReleases(t *testing.T) {
	dir := pylance.OldTables(t)
	found, err := filepath.Glob(filepath.Join(dir, "*", "*", "_versions"))
	require.NoError(t, err)
	require.NotEmpty(t, found)
	for _, versions := range found {
		uri := filepath.Dir(versions)
		t.Run(uri[len(dir)+1:], func(t *testing.T) {
			f := fixtureAt(t, uri)
			for _, version := range ask[[]uint64](f, "[v['version'] for v in t.open().versions()]") {
				table, err := lance.Open(t.Context(), uri, lance.WithVersion(version))
				if err != nil {
					require.ErrorContains(t, err, "two fragments have the id")
					_, err = f.try(fmt.Sprintf("t.open(%d).validate()", version))
					require.ErrorContains(t, err, "Duplicate fragment id")
					continue
				}
				f.requireSameScan(table, lance.ScanOptions{})
				_, err = table.Indexes(t.Context())
				require.NoError(t, err)
			}
		})
	}
}
