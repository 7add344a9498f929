package reader

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func BenchmarkRead(b *testing.B) {
	dir := b.TempDir()
	pylance.Python(b, "testdata/speed.py", dir)
	files, err := filepath.Glob(filepath.Join(dir, "*.lance"))
	require.NoError(b, err)
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".lance")
		b.Run("scan/"+name, func(b *testing.B) { benchmarkRead(b, file, 32<<10, 32<<10, 1) })
		b.Run("scattered/"+name, func(b *testing.B) { benchmarkRead(b, file, 1, 37, 4096) })
	}
}

// benchmarkRead opens a file and reads length rows of every stride.
func benchmarkRead(b *testing.B, file string, length, stride int64, rangesPerRead int) {
	var rows int64
	for b.Loop() {
		f, err := Open(b.Context(), store.Path{Key: file}, Options{})
		require.NoError(b, err)
		var ranges []lancefile.Range
		for start := int64(0); start < f.Rows(); start += stride {
			ranges = append(ranges, lancefile.Range{Start: start, End: min(start+length, f.Rows())})
		}
		for some := range slices.Chunk(ranges, rangesPerRead) {
			batch, err := f.Read(b.Context(), some)
			require.NoError(b, err)
			rows += batch.NumRows()
			batch.Release()
		}
		require.NoError(b, f.Close())
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}
