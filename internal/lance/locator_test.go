package lance_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
)

// byKey maps each live row's key to the value of another column.
func byKey(t *testing.T, table *lance.Table, column string) map[uint64]uint64 {
	values, all := numbers(t, table, column, lance.ScanOptions{}), map[uint64]uint64{}
	for i, key := range numbers(t, table, "key", lance.ScanOptions{}) {
		all[key] = values[i]
	}
	return all
}

// requireEntriesLead checks that of a segment's entries, which map keys to
// stored ids, just those lead anywhere whose key is still in a covered row.
func requireEntriesLead(t *testing.T, table *lance.Table, segment lance.IndexSegment, entries map[uint64]uint64) *lance.Locator {
	locator, err := table.Locator(t.Context(), segment, false)
	require.NoError(t, err)
	addresses, live := byKey(t, table, lance.RowAddress), 0
	for key, id := range entries {
		want, exists := addresses[key]
		got, ok := locator.Locate(id)
		require.Equal(t, exists && segment.Fragments.Contains(uint32(want>>32)), ok, "key %d", key)
		if ok {
			require.Equal(t, want, got, "key %d", key)
			live++
		}
	}
	require.Positive(t, live)
	require.Less(t, live, len(entries))
	return locator
}

func TestLocatorFollowsDeferredCompactions(t *testing.T) {
	f := newFixture(t, "t.make()", "t.open().create_scalar_index('key', 'BTREE')")
	entries := byKey(t, f.open(), lance.RowID)
	for _, changes := range []string{
		"t.open().delete('id % 3 = 0'); t.compact(defer_index_remap=True, target_rows_per_fragment=120)",
		"t.open().delete('id % 5 = 0'); t.compact(defer_index_remap=True)",
		"t.open().delete('id % 7 = 0'); t.append()",
	} {
		f.stock("%s", changes)
		segment := f.segments()[0]
		require.Equal(t, ask[[]uint32](f, "sorted(t.open().describe_indices()[0].segments[0].fragment_ids)"), segment.Fragments.ToArray())
		locator := requireEntriesLead(t, f.open(), segment, entries)
		require.True(t, locator.Translates())
		last := slices.Max(slices.Collect(maps.Values(entries)))
		require.Equal(t, last+1, locator.End(uint32(last>>32)))
		requireEntriesLead(t, f.excerpt(f.open(), []string{"key"}), segment, entries)
	}

	f.stock("t.open().create_scalar_index('key', 'BTREE', replace=True)")
	entries = byKey(t, f.open(), lance.RowID)
	f.stock("t.open().delete('id = 1')")
	require.False(t, requireEntriesLead(t, f.open(), f.segments()[0], entries).Translates())
}

func TestLongReuseLogHasItsOwnFile(t *testing.T) {
	const count = 2_000_000
	f := newFixture(t, "import numpy; t.write(pa.table({'key': numpy.arange(2_000_000)}), max_rows_per_file=1_000_000)",
		"t.open().create_scalar_index('key', 'ZONEMAP'); t.open().delete('key % 2 = 0'); t.compact(defer_index_remap=True)")
	require.Contains(t, strings.Join(f.files("_indices/*"), " "), "details.binpb")
	locator, err := f.open().Locator(t.Context(), f.segments()[0], true)
	require.NoError(t, err)
	address, ok := locator.Locate(1<<32 | (count/2 - 1))
	require.True(t, ok)
	require.Equal(t, ask[uint64](f, "t.open().to_table(filter='key = %d', with_row_address=True, use_scalar_index=False)['_rowaddr'][0].as_py()", count-1), address)
}

func TestLocatorMasksRewrittenAndUpdatedRows(t *testing.T) {
	for _, stable := range []string{"False", "True"} {
		f := newFixture(t, "t.make(enable_stable_row_ids="+stable+")", "t.open().create_scalar_index('key', 'BTREE')")
		entries := byKey(t, f.open(), lance.RowID)
		f.stock("t.open().update({'key': '-key'}, where='id %% 9 = 1'); t.open().delete('id >= 300')")
		requireEntriesLead(t, f.open(), f.segments()[0], entries)

		locator, err := f.open().Locator(t.Context(), lance.IndexSegment{Fragments: roaring.BitmapOf(2, 3)}, true)
		require.NoError(t, err)
		for address, live := range map[uint64]bool{2<<32 | 5: true, 2<<32 | 8: false, 2<<32 | 100: false, 3 << 32: false, 5: false} {
			_, ok := locator.Locate(address)
			require.Equal(t, live, ok, "%x", address)
		}
	}
}

func TestRowIDsInAHiddenColumn(t *testing.T) {
	f := newFixture(t, "t.make(enable_stable_row_ids=True)",
		"t.open().update_config({'lance.row_lineage.spill': 'true', 'lance.row_lineage.inline_max_bytes': '1'})",
		"t.open().update({'key': '-key'}, where='id % 9 = 1 AND id < 200'); t.compact(); t.open().delete('id % 4 = 0')")
	require.NotNil(t, f.editManifest(nil).Manifest.Fragments[0].GetRowIdsColumn())
	table, err := f.open().Append(t.Context(), rows(400, 450))
	require.NoError(t, err)
	f.stock("t.open().validate()")
	f.requireSameScan(f.excerpt(table, []string{"text"}), lance.ScanOptions{Columns: []string{"text"}})
	requireRowIDsLead(t, table)
}

func TestTaggedReuseIndexIsRefused(t *testing.T) {
	f := newFixture(t, "t.make()", "t.open().create_scalar_index('key', 'BTREE'); t.compact(defer_index_remap=True)")
	f.editManifest(func(m *manifest.File) {
		for _, s := range m.Indexes {
			s.IndexVersion = new(int32(1))
		}
	})
	_, err := f.open().Indexes(t.Context())
	require.ErrorContains(t, err, "tagged form")
}
