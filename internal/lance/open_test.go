package lance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

// editManifest hands the newest manifest to edit, stores it again and returns it.
func (f *fixture) editManifest(edit func(*manifest.File)) *manifest.File {
	root, err := store.Parse(f.uri, nil)
	require.NoError(f, err)
	listing, err := manifest.List(f.Context(), root)
	require.NoError(f, err)
	file, err := manifest.Read(f.Context(), root, listing.Naming, listing.Latest())
	require.NoError(f, err)
	if edit != nil {
		edit(file)
		data, err := file.Encode()
		require.NoError(f, err)
		require.NoError(f, listing.Naming.Path(root, listing.Latest()).Put(f.Context(), data))
	}
	return file
}

func TestVersionsTagsAndBranches(t *testing.T) {
	f := newFixture(t, "t.make()", "t.open().delete('id < 7')", "t.open().tags.create('old', 1)",
		"t.open().create_branch('try/this').insert(rows(400, 410))", "t.open().tags.create('tried', ('try/this', 3))", "t.append()")
	require.EqualValues(t, 493, f.open().CountRows())
	require.EqualValues(t, 393, f.open(lance.WithVersion(2)).CountRows())
	require.EqualValues(t, 400, f.open(lance.WithTag("old")).CountRows())
	require.EqualValues(t, 403, f.open(lance.WithTag("tried")).CountRows())
	latest, err := f.open(lance.WithTag("old")).Latest(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 3, latest.Version())

	branch, err := f.open(lance.WithBranch("try/this")).Append(t.Context(), rows(410, 420))
	require.NoError(t, err)
	require.Equal(t, filepath.Join(f.uri, "tree/try/this"), branch.URI())
	want := ask[[]uint64](f, "t.open().checkout_version(('try/this', None)).to_table()['id'].to_pylist()")
	require.Len(t, want, 413)
	require.Equal(t, want, numbers(t, f.excerpt(branch, nil), "id", lance.ScanOptions{}))
	require.EqualValues(t, 493, f.open().CountRows())

	for _, option := range []lance.Option{lance.WithVersion(9), lance.WithTag("new"), lance.WithBranch("other")} {
		_, err := lance.Open(t.Context(), f.uri, option)
		require.ErrorIs(t, err, errclass.ErrNotFound)
	}
	_, err = lance.Open(t.Context(), f.uri+"x")
	require.ErrorIs(t, err, errclass.ErrNotFound)
	_, err = lance.Open(t.Context(), f.uri, lance.WithBranch("../.."))
	require.ErrorContains(t, err, "leads outside")
	_, err = lance.Open(t.Context(), f.uri, lance.WithTag("old"), lance.WithVersion(2))
	require.ErrorContains(t, err, "cannot be given with")
}

func TestTableInABucket(t *testing.T) {
	f := fixtureOnS3(t)
	_, err := lance.Create(t.Context(), f.uri, rows(0, 400), lance.WithRowsPerFragment(100), lance.WithStorageOptions(f.options))
	require.NoError(t, err)
	f.stock("t.open().delete('id %% 3 = 1')")
	table := f.commit(f.open(), add(f.stage(0, 1, 2, 3)))
	f.stock("t.check_index()")
	f.requireSameScan(f.excerpt(table, nil), lance.ScanOptions{Parallelism: 1, BatchRows: 30})

	excerpt, err := table.Excerpt([]uint32{0}, nil)
	require.NoError(t, err)
	require.NotEmpty(t, excerpt.StorageOptions)
	for name := range excerpt.StorageOptions {
		require.NotRegexp(t, "secret|access_key|token", name)
	}

	f.stock("t.open().create_branch('side').insert(rows(400, 410))")
	require.Len(t, numbers(t, f.open(lance.WithBranch("side")), "id", lance.ScanOptions{}), int(table.CountRows())+10)
}

func TestBasePaths(t *testing.T) {
	f := newFixture(t, "t.make(initial_bases=[lance.DatasetBasePath(t.uri + '-cold', name='cold')], target_bases=['cold'])",
		"t.open().delete('id % 3 = 0')", "t.open().create_scalar_index('key', 'BTREE')")
	require.Empty(t, f.files("data"))
	f.requireSameScan(f.open(), lance.ScanOptions{})

	clone := newFixture(t)
	f.stock("t.open().shallow_clone(%q, 3)", clone.uri)
	table, err := clone.open().Append(t.Context(), rows(400, 410))
	require.NoError(t, err)
	clone.requireSameScan(table, lance.ScanOptions{})
	clone.stock("t.check_index()")
	segments, err := table.Indexes(t.Context())
	require.NoError(t, err)
	require.Equal(t, f.files("_indices"), []string{table.IndexURI(segments[0])})
}

func TestFeaturesAreRefusedByName(t *testing.T) {
	f := newFixture(t, "t.make()")
	before := f.open()
	for bit, name := range map[int]string{6: "overlay files", 12: "fragment tree", 40: "unknown feature (reader flag bit 40)"} {
		f.editManifest(func(m *manifest.File) { m.Manifest.ReaderFlags = 1 << bit })
		_, err := lance.Open(t.Context(), f.uri)
		require.ErrorContains(t, err, name)
	}
	f.editManifest(func(m *manifest.File) { m.Manifest.ReaderFlags = 0 })
	f.stock("t.append()")
	f.editManifest(func(m *manifest.File) { m.Manifest.WriterFlags = 1 << 17 })
	require.Len(t, numbers(t, f.open(), "id", lance.ScanOptions{}), 500)
	require.ErrorContains(t, f.open().CheckWritable(), "clustering")
	_, err := before.Append(t.Context(), rows(0, 1))
	require.ErrorContains(t, err, "clustering", "a flag that came after the version read counts too")

	f.editManifest(func(m *manifest.File) { m.Manifest.WriterFlags, m.Manifest.Fragments[1].Files[0].Minor = 0, 1 })
	require.ErrorContains(t, f.open().CheckWritable(), "mix the file versions")

	f.editManifest(func(m *manifest.File) { m.Manifest.Fragments[1].Files[0].Minor = 3 })
	_, err = lance.Open(t.Context(), f.uri)
	require.ErrorContains(t, err, "file version 2.3")
}

func TestDamagedManifests(t *testing.T) {
	f := newFixture(t, "t.make(enable_v2_manifest_paths=False)")
	path := filepath.Join(f.uri, "_versions", "1.manifest")
	for size, cause := range map[int64]string{20: "1.manifest is damaged", manifest.MaxSize + 1: "the limit is"} {
		require.NoError(t, os.Truncate(path, size))
		_, err := lance.Open(t.Context(), f.uri)
		require.ErrorContains(t, err, cause)
	}
}

func TestUnknownTypeSpoilsOnlyItsColumn(t *testing.T) {
	f := newFixture(t, "t.make()")
	f.editManifest(func(m *manifest.File) { m.Manifest.Fields[2].LogicalType = "variant" })
	require.Len(t, numbers(t, f.open(), "key", lance.ScanOptions{}), 400)
	_, err := f.open().Scan(t.Context(), lance.ScanOptions{})
	require.ErrorContains(t, err, `field "text": type "variant"`)
}

func TestColumnPaths(t *testing.T) {
	f := newFixture(t, "t.write(pa.table({'tailnum': ['N1'], 'a b': [{'x.y': 1, 'q`': 2, 'in': {'z': 3}}], 'items': [[{'n': 1}]]}))")
	table := f.open()
	for _, path := range []string{"tailnum", "a b", "a b.`x.y`", "a b.`q```", "a b.in.z"} {
		column, err := table.Column(path)
		require.NoError(t, err)
		require.Equal(t, path, column.Path)
		byID, ok := table.ColumnByID(column.ID)
		require.True(t, ok)
		require.Equal(t, column, byID)
	}
	require.Equal(t, []uint64{3}, numbers(t, table, "`a b`.`in`.z", lance.ScanOptions{}))
	for path, hint := range map[string]string{
		"tailnmu": `did you mean "tailnum"?`, "TailNum": `did you mean "tailnum"?`, "a b.in.": `did you mean "a b.in"?`,
		"`a b": "did you mean", "": "the choices are tailnum, a b", "weight": "the choices are",
	} {
		_, err := table.Column(path)
		require.ErrorContains(t, err, hint, path)
	}
	err := each(t, table, lance.ScanOptions{Columns: []string{"items.item.n"}}, func(arrow.RecordBatch) {})
	require.ErrorContains(t, err, `inside "items", which is not a plain struct`)
}

func TestFingerprintFollowsTheColumnsFiles(t *testing.T) {
	f := newFixture(t, "t.make()")
	key := func(fragment uint32) string { return f.open().DataFingerprint(fragment, 1) }
	first, second := key(0), key(1)
	require.NotEqual(t, first, second)
	require.Empty(t, key(4))

	f.stock("t.open().delete('id = 5'); t.open().add_columns({'more': 'id'}); t.open().drop_columns(['text'])")
	f.stock("t.rewrite_key(150); t.open().alter_columns({'path': 'key', 'name': 'renamed'})")
	require.Equal(t, first, key(0))
	require.NotEqual(t, second, key(1))
	require.Equal(t, key(1), f.excerpt(f.open(), []string{"renamed"}).DataFingerprint(1, 1))

	f.stock("t.make(mode='overwrite')")
	require.NotEqual(t, first, key(0))
}
