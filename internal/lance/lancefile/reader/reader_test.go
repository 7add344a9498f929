package reader

import (
	"context"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

const featureRows = 200_000

func rows(bounds ...int64) (ranges []lancefile.Range) {
	for pair := range slices.Chunk(bounds, 2) {
		ranges = append(ranges, lancefile.Range{Start: pair[0], End: pair[1]})
	}
	return ranges
}

func TestKnownFiles(t *testing.T) {
	dir := t.TempDir()
	pylance.Python(t, "testdata/features.py", dir)
	tests := map[string]func(*testing.T, []byte){
		"metadata": testMetadata, "projection": testProjection, "requests": testRequests, "sizes": testSizes,
		"concurrency": testConcurrency, "bad reads": testBadReads, "bad footers": testBadFooters,
	}
	for _, version := range []string{"2.0", "2.1", "2.2"} {
		data, err := os.ReadFile(filepath.Join(dir, version+".lance"))
		require.NoError(t, err)
		require.EqualValues(t, version, mustOpen(t, data).Version())
		for name, test := range tests {
			t.Run(version+"/"+name, func(t *testing.T) { test(t, data) })
		}
	}
	t.Run("dictionaries", func(t *testing.T) { testDictionaries(t, filepath.Join(dir, "dictionaries.lance")) })
}

func mustOpen(t *testing.T, data []byte) *File {
	f, err := openBytes(t, &memoryFile{data: data}, false, Options{})
	require.NoError(t, err)
	return f
}

func mustColumn(t *testing.T, f *File, i int) *Column {
	c, err := f.Column(f.Schema().Fields[i], nil)
	require.NoError(t, err)
	return c
}

func requireJSON(t *testing.T, want string, got arrow.Array) {
	text, err := got.MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, want, string(text))
}

func testMetadata(t *testing.T, data []byte) {
	f := mustOpen(t, data)
	require.EqualValues(t, featureRows, f.Rows())
	extra, err := f.GlobalBuffer(t.Context(), 1)
	require.NoError(t, err)
	require.Equal(t, "extra", string(extra))
	_, err = f.GlobalBuffer(t.Context(), 2)
	require.ErrorContains(t, err, "none with index 2")

	batch, err := f.Read(t.Context(), rows(7, 8), "text", "id")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"key": "value"}, batch.Schema().Metadata().ToMap())
	requireJSON(t, `["7"]`, batch.Column(0))
	require.EqualValues(t, -7<<40, batch.Column(1).(*array.Int64).Value(0))
}

func testProjection(t *testing.T, data []byte) {
	f := mustOpen(t, data)
	for _, field := range f.Schema().Fields[2:] {
		last := *field.Children[len(field.Children)-1]
		last.Name = "renamed"
		c, err := f.Column(field.WithChildren(&last), nil)
		require.NoError(t, err)
		values, err := c.Read(t.Context(), rows(0, 2))
		require.NoError(t, err)
		requireJSON(t, `[{"renamed": 0}, {"renamed": -1099511627776}]`, values)
	}

	moved := *f.Schema().Fields[1]
	moved.ID = 77
	_, err := f.Column(&moved, nil)
	require.ErrorContains(t, err, `no column for field "text"`)
	for index, want := range map[int32]string{0: "do not fit the type utf8", 1: ""} {
		c, err := f.Column(&moved, map[int32]int32{77: index})
		require.NoError(t, err)
		if values, err := c.Read(t.Context(), rows(5, 6)); want != "" {
			require.ErrorContains(t, err, want)
		} else {
			require.NoError(t, err)
			requireJSON(t, `["5"]`, values)
		}
	}
}

func testRequests(t *testing.T, data []byte) {
	file := &memoryFile{data: data}
	f, err := openBytes(t, file, true, Options{Size: int64(len(data))})
	require.NoError(t, err)
	require.EqualValues(t, 1, file.requests.Load(), "the tail holds all the metadata")
	c := mustColumn(t, f, 0)
	cost := func(ranges []lancefile.Range) (requests, bytes int64) {
		file.requests.Store(0)
		file.bytes.Store(0)
		_, err := c.Read(t.Context(), ranges)
		require.NoError(t, err)
		return file.requests.Load(), file.bytes.Load()
	}
	cost(rows(0, 1))
	requests, bytes := cost(rows(30_000, 30_001))
	require.EqualValues(t, 1, requests, "the page's metadata is cached")
	require.Less(t, bytes, int64(9<<10), "one chunk is fetched")

	var scattered []lancefile.Range
	for row := int64(0); row < featureRows/4; row += 3000 {
		scattered = append(scattered, rows(row, row+1)...)
	}
	requests, _ = cost(scattered)
	require.EqualValues(t, 1, requests, "neighbours are joined")
}

func testSizes(t *testing.T, data []byte) {
	f := mustOpen(t, data)
	ids := mustColumn(t, f, 0)
	require.Len(t, ids.Extents(), 4)
	require.InEpsilon(t, 8*featureRows/4, ids.Extents()[0].Bytes, 0.02)
	require.EqualValues(t, 8*featureRows/4, ids.Extents()[0].DecodedBytes)
	var stored int64
	for i := range f.Schema().Fields {
		for _, e := range mustColumn(t, f, i).Extents() {
			stored += e.Bytes
		}
	}
	require.InEpsilon(t, len(data), stored, 0.01)
}

func testConcurrency(t *testing.T, data []byte) {
	c := mustColumn(t, mustOpen(t, data), 1)
	var group errgroup.Group
	got := make([]string, 40)
	for i := range got {
		group.Go(func() error {
			values, err := c.Read(t.Context(), rows(int64(i)*5000, int64(i+1)*5000))
			if err == nil {
				got[i] = string([]byte(values.(*array.String).Value(4999)))
				values.Release()
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	for i, text := range got {
		require.Equal(t, strconv.Itoa(i*5000+4999), text)
	}
}

func testBadReads(t *testing.T, data []byte) {
	f := mustOpen(t, data)
	for _, ranges := range [][]lancefile.Range{rows(-1, 1), rows(2, 1), rows(0, 5, 4, 6), rows(0, featureRows+1)} {
		_, err := f.Read(t.Context(), ranges)
		require.ErrorContains(t, err, "out of order, or not among")
	}
	_, err := f.Read(t.Context(), nil, "absent")
	require.ErrorContains(t, err, `test.lance has no column "absent"`)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = f.Read(cancelled, rows(0, 1))
	require.ErrorIs(t, err, context.Canceled)

	f, err = openBytes(t, &memoryFile{data: data}, false, Options{MaxBytes: 1 << 20})
	require.NoError(t, err)
	_, err = f.Read(t.Context(), rows(0, featureRows), "id")
	require.ErrorContains(t, err, `read column "id" of test.lance: the values need more than the 1048576 bytes`)
}

func testBadFooters(t *testing.T, data []byte) {
	future := slices.Clone(data)
	binary.LittleEndian.PutUint32(future[len(future)-8:], 3<<16|2)
	for want, content := range map[string][]byte{
		"it has only 0 bytes":               nil,
		"magic bytes LANC":                  data[:len(data)-1],
		"file version 2.3 is not supported": future,
		"truncated or corrupt":              data[len(data)/2:],
	} {
		path := store.Path{Key: filepath.Join(t.TempDir(), "bad.lance")}
		require.NoError(t, os.WriteFile(path.Key, content, 0o600))
		_, err := Open(t.Context(), path, Options{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, path.Key)
	}
}

func testDictionaries(t *testing.T, file string) {
	f, err := Open(t.Context(), store.Path{Key: file}, Options{})
	require.NoError(t, err)
	batch, err := f.Read(t.Context(), rows(99, 101, 299, 300))
	require.NoError(t, err)
	requireJSON(t, `["0-99", "1-0", "2-99"]`, batch.Column(0))
	_, err = f.Read(t.Context(), rows(0, 300))
	require.ErrorContains(t, err, "300 distinct values")
	require.NoError(t, f.Close())
}

func TestMissingFile(t *testing.T) {
	_, err := Open(t.Context(), store.Path{Key: filepath.Join(t.TempDir(), "absent.lance")}, Options{})
	require.ErrorIs(t, err, fs.ErrNotExist)
}

// The tables' values are compared with stock Lance's where tables are read.
func TestOpensEveryFileOfOldReleases(t *testing.T) {
	seen := map[lancefile.Version]bool{}
	err := filepath.WalkDir(pylance.OldTables(t), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(name) != ".lance" {
			return err
		}
		f, err := Open(t.Context(), store.Path{Key: name}, Options{})
		require.NoError(t, err)
		batch, err := f.Read(t.Context(), rows(0, f.Rows()))
		require.NoError(t, err)
		require.NotZero(t, batch.NumCols(), name)
		for _, values := range batch.Columns() {
			require.NoError(t, array.ValidateFull(values), name)
		}
		seen[f.Version()] = true
		return f.Close()
	})
	require.NoError(t, err)
	require.True(t, seen[lancefile.Legacy] && seen[lancefile.V20])
}
