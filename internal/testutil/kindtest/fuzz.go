package kindtest

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

const seeds = 60

// Files builds an index on one of the columns that [Conform] lists,
// overwrites a stretch of one of its files, and hands it to all that reads one.
// The size stays as it is, or the manifest would give the damage away.
func Files(f *testing.F, options index.Options) {
	uri := f.TempDir()
	stock(f, "create", uri, "300", "False")
	table, err := lanceio.Open(f.Context(), uri)
	require.NoError(f, err)
	built, err := build.Index(f.Context(), table, options, job.Options{})
	require.NoError(f, err)
	files, err := filepath.Glob(filepath.Join(uri, "_indices", "*", "*"))
	require.NoError(f, err)

	random := rand.New(rand.NewPCG(1, 0))
	for i := range seeds {
		f.Add(uint8(i), random.Uint32(), slices.Repeat([]byte{byte(random.Uint32())}, i%5))
	}
	f.Fuzz(func(t *testing.T, file uint8, offset uint32, patch []byte) {
		name := files[int(file)%len(files)]
		intact, err := os.ReadFile(name)
		require.NoError(t, err)
		damaged := slices.Clone(intact)
		copy(damaged[int(offset)%len(damaged):], patch)
		require.NoError(t, os.WriteFile(name, damaged, 0o600))
		defer func() { require.NoError(t, os.WriteFile(name, intact, 0o600)) }()

		ok, errs := read(t, uri, built)
		require.True(t, ok || !slices.Equal(damaged, intact), "an intact index is refused: %v", errs)
		for _, err := range errs {
			if err != nil {
				require.NotContains(t, err.Error(), "internal error", "a step panicked")
			}
		}
	})
}

// read verifies, merges and searches an index, and reports whether all went well.
func read(t *testing.T, uri string, built index.Summary) (ok bool, errs []error) {
	ctx, how := t.Context(), job.Options{WorkDir: t.TempDir()}
	table, err := lanceio.Open(ctx, uri)
	require.NoError(t, err)
	report, verifyErr := build.Verify(ctx, table, built.Name, how)
	merged, mergeErr := build.Merge(ctx, table, built.Segments, how)
	if mergeErr == nil {
		require.NoError(t, os.RemoveAll(filepath.Join(uri, "_indices", merged.UUID)))
	}
	_, planErr := splits.Plan(ctx, table, splits.Options{Filter: "key > 'k3' OR key = 'k1' OR key IS NULL"})
	errs = []error{verifyErr, mergeErr, planErr}
	return report.OK && errors.Join(errs...) == nil, errs
}
