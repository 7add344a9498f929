package lance_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// excerpt sends all fragments of table through an excerpt's binary form.
func (f *fixture) excerpt(table *lance.Table, columns []string) *lance.Table {
	sent, err := table.Excerpt(allFragments(table).ToArray(), columns)
	require.NoError(f, err)
	data, err := sent.MarshalBinary()
	require.NoError(f, err)
	var received lance.Excerpt
	require.NoError(f, received.UnmarshalBinary(data))
	opened, err := received.Open(f.Context(), lance.WithAllocator(f.mem))
	require.NoError(f, err)
	return opened
}

func TestExcerptNeedsNoManifest(t *testing.T) {
	f := newFixture(t, "t.make(enable_stable_row_ids=True)", "t.open().delete('id > 202 AND id < 300')")
	excerpt, err := f.open().Excerpt([]uint32{2}, []string{"key"})
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(filepath.Join(f.uri, "_versions")))

	table, err := excerpt.Open(t.Context())
	require.NoError(t, err)
	require.Equal(t, []lance.Fragment{{ID: 2, PhysicalRows: 100, DeletedRows: 97}}, table.Fragments())
	require.Equal(t, []uint64{2000, 2010, 2020}, numbers(t, table, "key", lance.ScanOptions{}))
	require.Equal(t, []uint64{200, 201, 202}, numbers(t, table, lance.RowID, lance.ScanOptions{}))
	require.Equal(t, 1, table.Schema().NumFields())
	require.ErrorContains(t, table.CheckWritable(), "read-only")
	_, err = table.Excerpt([]uint32{1}, nil)
	require.ErrorContains(t, err, "no fragment 1")
}

func goldenExcerpt(t testing.TB) (excerpt lance.Excerpt, text []byte) {
	text, err := os.ReadFile("testdata/excerpt.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &excerpt))
	return excerpt, text
}

func TestExcerptFormatIsStable(t *testing.T) {
	excerpt, text := goldenExcerpt(t)
	table, err := excerpt.Open(t.Context())
	require.NoError(t, err)
	require.Equal(t, []lance.Fragment{{ID: 2, PhysicalRows: 100, DeletedRows: 97}}, table.Fragments())
	again, err := table.Excerpt([]uint32{2}, []string{"key"})
	require.NoError(t, err)
	written, err := json.Marshal(again)
	require.NoError(t, err)
	require.JSONEq(t, string(text), string(written))

	stored, err := os.ReadFile("testdata/excerpt.bin")
	require.NoError(t, err)
	require.NoError(t, again.UnmarshalBinary(stored))
	require.Equal(t, excerpt, again)

	excerpt.Format++
	_, err = excerpt.Open(t.Context())
	require.ErrorContains(t, err, "has format 2")
}

// FuzzExcerpt covers manifests too, since an excerpt holds one.
func FuzzExcerpt(f *testing.F) {
	excerpt, _ := goldenExcerpt(f)
	f.Add(excerpt.Manifest)
	excerpt.URI = f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		excerpt.Manifest = data
		table, err := excerpt.Open(t.Context())
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, table.CountRows(), int64(0))
		_, _ = table.Indexes(t.Context())
		for _, field := range table.Schema().Fields() {
			if column, err := table.Column(field.Name); err == nil {
				table.DataFingerprint(2, column.ID)
			}
		}
		_, _ = table.Excerpt(allFragments(table).ToArray(), nil)
		if table.CountRows() < 1000 {
			options := lance.ScanOptions{Columns: []string{lance.RowID}, IncludeDeleted: true}
			_ = each(t, table, options, func(arrow.RecordBatch) {})
		}
	})
}
