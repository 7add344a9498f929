package lance_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
)

func TestScanOfRanges(t *testing.T) {
	f := newFixture(t, "t.make(enable_stable_row_ids=True)", "t.open().delete('id % 2 = 1 AND id > 100')")
	options := lance.ScanOptions{Rows: []lance.FragmentRows{
		{Fragment: 3, Ranges: []lance.RowRange{{Start: 1, End: 2}, {Start: 5, End: 5}, {Start: 10, End: 40}, {Start: 97, End: 100}}},
		{Fragment: 1, Ranges: []lance.RowRange{}},
		{Fragment: 0, Ranges: []lance.RowRange{{Start: 98, End: 100}}},
	}}
	want := ask[[]uint64](f, "[*range(310, 340, 2), 398, 98, 99]")
	for _, options.BatchRows = range []int{0, 1, 7} {
		require.Equal(t, want, numbers(t, f.open(), "id", options))
		require.Equal(t, want, numbers(t, f.open(), lance.RowID, options))
	}
	options.IncludeDeleted = true
	require.Equal(t, ask[[]uint64](f, "[301, *range(310, 340), 397, 398, 399, 98, 99]"), numbers(t, f.open(), "id", options))
	require.Empty(t, numbers(t, f.open(), "id", lance.ScanOptions{Rows: []lance.FragmentRows{}}))

	for _, bad := range [][]lance.RowRange{{{Start: -1, End: 2}}, {{Start: 0, End: 101}}, {{Start: 3, End: 2}}, {{Start: 0, End: 5}, {Start: 4, End: 6}}} {
		_, err := f.open().Scan(t.Context(), lance.ScanOptions{Rows: []lance.FragmentRows{{Fragment: 1, Ranges: bad}}})
		require.ErrorContains(t, err, "fragment 1: rows")
	}
}

func TestManyDeletionsAndLongRuns(t *testing.T) {
	f := newFixture(t, "t.write(rows(0, 30000).append_column('flag', [[None if i % 7 == 0 else i % 3 == 0 for i in range(30000)]]))",
		"t.open().delete('id < 9000 OR id % 401 = 0 OR id = 29999')")
	require.Equal(t, ".bin", filepath.Ext(f.files("_deletions")[0]))
	f.requireSameScan(f.open(), lance.ScanOptions{})
	deleted, err := f.open().DeletedRows(t.Context(), 0)
	require.NoError(t, err)
	require.Equal(t, 30000-ask[uint64](f, "t.open().count_rows()"), deleted.GetCardinality())
}

func TestBatchesKeepToTheirSize(t *testing.T) {
	const limit = 200_000
	f := newFixture(t, "t.write(pa.table({'same': ['x' * 200] * 9000, 'few': [str(i % 3) * 200 for i in range(9000)], 'vector': pa.array([[0.5] * 64] * 9000, pa.list_(pa.float32(), 64))}))")
	for _, column := range []string{"same", "few", "vector"} {
		var largest int64
		options := lance.ScanOptions{Columns: []string{column}, BatchBytes: limit}
		require.NoError(t, each(t, f.open(), options, func(b arrow.RecordBatch) { largest = max(largest, int64(b.Column(0).Data().SizeInBytes())) }))
		require.InDelta(t, limit, largest, limit/10, column)
	}
}

func TestColumnSizesAreTheStoredBytes(t *testing.T) {
	f := newFixture(t, "import os; t.write(pa.table({'small': range(2000), 'wide': [os.urandom(1000) for _ in range(2000)]}))")
	total := func(columns ...string) (bytes int64) {
		sizes, err := f.open().ColumnSizes(t.Context(), 0, columns)
		require.NoError(t, err)
		var end int64
		for _, s := range sizes {
			require.Equal(t, end, s.Rows.Start)
			bytes, end = bytes+s.Bytes, s.Rows.End
		}
		require.EqualValues(t, 2000, end)
		return bytes
	}
	info, err := os.Stat(f.files("data")[0])
	require.NoError(t, err)
	require.InEpsilon(t, info.Size(), total(), 0.01)
	require.Equal(t, total(), total("small")+total("wide"))
	require.Less(t, total("small"), int64(17000))
	require.Zero(t, total(lance.RowID))
}

func TestPackedStructsAndBlobs(t *testing.T) {
	for _, version := range []string{"2.0", "2.1", "2.2"} {
		t.Run(version, func(t *testing.T) {
			f := newFixture(t)
			f.stock(`
point = pa.field('point', pa.struct([('x', pa.int32()), ('y', pa.int64())]), metadata={'packed': 'true'})
blob = lance.blob_field('blob') if %[1]q == '2.2' else pa.field('blob', pa.large_binary(), metadata={'lance-encoding:blob': 'true'})
values = [b'abc' * i for i in range(1, 51)]
values = lance.blob_array(values) if %[1]q == '2.2' else values
t.write(pa.table([[{'x': -i, 'y': i} for i in range(50)], values], schema=pa.schema([point, blob])), data_storage_version=%[1]q)
t.open().delete('_rowid %% 2 = 0')`, version)
			f.requireSameScan(f.open(), lance.ScanOptions{})
			// Stock Lance misreads a single member, so it is no judge here.
			require.Equal(t, ask[[]uint64](f, "list(range(1, 50, 2))"), numbers(t, f.open(), "point.y", lance.ScanOptions{}))
		})
	}
}

func TestMembersInSeveralFiles(t *testing.T) {
	f := newFixture(t, `
def members(name, count):
    one = lambda i: None if i % 5 == 0 else {name: i}
    return {'one': [one(i) for i in range(count)], 'many': [None if i % 7 == 0 else [one(j) for j in range(i % 4)] for i in range(count)]}
t.write(pa.table({'id': range(90), **members('a', 90)}))
t.open().add_columns(pa.table(members('b', 90)).to_reader())
t.open().delete('id % 3 = 0')`)
	require.Len(t, f.files("data"), 2)
	f.requireSameScan(f.open(), lance.ScanOptions{BatchRows: 40})
	f.requireSameScan(f.open(), lance.ScanOptions{Columns: []string{"one.b", "one.a"}})

	f.stock("t.open().drop_columns(['one.a'])")
	f.requireSameScan(f.open(), lance.ScanOptions{})
}

func TestDamagedFilesAreNamed(t *testing.T) {
	failure := func(f *fixture) error {
		return each(f, f.open(), lance.ScanOptions{Columns: []string{"key"}, Parallelism: 3}, func(arrow.RecordBatch) {})
	}
	f := newFixture(t, "t.make()", "t.open().delete('id = 399')")
	require.NoError(t, os.Truncate(f.files("_deletions")[0], 50))
	require.ErrorContains(t, failure(f), "fragment 3: deletion file "+f.files("_deletions")[0])

	fragments := f.editManifest(func(m *manifest.File) { m.Manifest.Fragments[2].PhysicalRows = 99 }).Manifest.Fragments
	require.ErrorContains(t, failure(f), fmt.Sprintf(`fragment 2, column "key": file %s has 100 rows, but the manifest says 99`, fragments[2].Files[0].Path))

	path := filepath.Join(f.uri, "data", fragments[1].Files[0].Path)
	require.NoError(t, os.Truncate(path, 100))
	require.ErrorContains(t, failure(f), fmt.Sprintf(`fragment 1, column "key": %s is truncated`, path))

	f.editManifest(func(m *manifest.File) { m.Manifest.Fragments[0].Files[0].Path = "../../other.lance" })
	require.ErrorContains(t, failure(f), "leads outside")
}

func TestScanStopsEarly(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := newFixture(t, "t.make()").open().Scan(ctx, lance.ScanOptions{BatchRows: 10, Parallelism: 4})
	require.NoError(t, err)
	defer rows.Release()
	require.True(t, rows.Next())
	cancel()
	require.False(t, rows.Next())
	require.ErrorIs(t, rows.Err(), context.Canceled)
}

func BenchmarkScan(b *testing.B) {
	for name, deletion := range map[string]string{"none": "id < 0", "a tenth": "id * 7919 % 1009 < 101"} {
		f := newFixture(b, "t.write(rows(0, 1 << 20))")
		f.stock("t.open().delete(%q)", deletion)
		table, err := lance.Open(b.Context(), f.uri, lance.WithAllocator(bufpool.Allocator))
		require.NoError(b, err)
		for _, column := range []string{"key", "text"} {
			b.Run(fmt.Sprintf("%s with %s deleted", column, name), func(b *testing.B) {
				options := lance.ScanOptions{Columns: []string{column, lance.RowID}, Parallelism: 1}
				for b.Loop() {
					require.NoError(b, each(b, table, options, func(arrow.RecordBatch) {}))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/(1<<20), "ns/row")
			})
		}
	}
}
