package shuffle

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

const tags = 8

// count reads a run's first bucket in parts that fit a small budget.
func count(t *testing.T, work scratch.Dir, runs []scratch.File) (records int64, _ error) {
	const memory = 400
	bucket, err := Open(t.Context(), work, runs, 0, 2, tags)
	if err != nil {
		return 0, err
	}
	err = Fit(t.Context(), []Bucket{bucket}, memory, func(b Bucket) int64 { return b.Bytes }, func(parts []Bucket) error {
		return parts[0].Load(t.Context(), memory, func(rest []byte) error {
			for seen := int64(1); len(rest) > 0; seen, records = seen+1, records+1 {
				var tag uint32
				tag, _, rest = Next(rest)
				require.True(t, int64(tag) >= parts[0].Low && int64(tag) < parts[0].High && seen <= parts[0].Count)
			}
			return nil
		})
	})
	return records, err
}

// FuzzRun overwrites a stretch of a run. Its users index by tag, and size tables by count.
func FuzzRun(f *testing.F) {
	work := scratch.Dir{Path: store.Path{Key: f.TempDir()}}
	w := NewWriter(f.Context(), work, 2, 1<<20)
	for tag := range tags {
		w.Add(0, uint32(tag), make([]byte, 20*tag))
	}
	runs, err := w.Close()
	require.NoError(f, err)
	name := work.Locate(runs[0]).Key
	intact, err := os.ReadFile(name)
	require.NoError(f, err)
	f.Add(uint16(0), []byte{})
	for at := range 2 * entrySize {
		f.Add(uint16(at), []byte{0xff})
		f.Add(uint16(len(intact)-1-at), []byte{1})
	}
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		damaged := bytes.Clone(intact)
		copy(damaged[int(at)%len(damaged):], patch)
		require.NoError(t, os.WriteFile(name, damaged, 0o600))
		if records, err := count(t, work, runs); bytes.Equal(damaged, intact) {
			require.NoError(t, err)
			require.EqualValues(t, tags, records)
		}
	})
}
