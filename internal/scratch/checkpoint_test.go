package scratch

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/store"
)

const goldenCheckpoint = "testdata/checkpoint-format-1.json"

// step runs a step that writes one file, and reports whether it was reused.
func step(t *testing.T, d Dir, fingerprint string) bool {
	result, reused, err := Once(t.Context(), d, fingerprint, func() (map[string]int, []File, error) {
		file := File{Name: "part.run", Size: 4, Sum: xxh3.HashString("rows")}
		return map[string]int{"rows": 7}, []File{file}, d.Locate(file).Put(t.Context(), []byte("rows"))
	})
	require.NoError(t, err)
	require.Equal(t, map[string]int{"rows": 7}, result)
	return reused
}

func TestACheckpointIsReusedOnlyIfIntact(t *testing.T) {
	d, fingerprint := Dir{Path: store.Path{Key: t.TempDir()}, Resumed: true}, Fingerprint("part", 1)
	place := d.Path.Join("done", fingerprint).Key
	require.False(t, step(t, d, fingerprint))
	written, err := os.ReadFile(place)
	require.NoError(t, err)
	golden, err := os.ReadFile(goldenCheckpoint)
	require.NoError(t, err, "%s", written)
	require.JSONEq(t, string(golden), string(written), "a new layout needs a new checkpointFormat")
	require.True(t, step(t, d, fingerprint))
	require.False(t, step(t, d, Fingerprint("part", 2)))

	for i := range written {
		damaged := []byte(string(written))
		damaged[i] ^= 1
		require.NoError(t, os.WriteFile(place, damaged, 0o600))
		require.False(t, step(t, d, fingerprint), "%s", damaged)
	}
	require.True(t, step(t, d, fingerprint))
	require.NoError(t, os.WriteFile(d.Path.Join("files", "part.run").Key, []byte("rowz"), 0o600))
	require.False(t, step(t, d, fingerprint))
}

func TestACheckpointCannotLeadOutside(t *testing.T) {
	d := Dir{Path: store.Path{Key: t.TempDir()}, Resumed: true}
	for _, name := range []string{"../../../victim.lance", "/victim.lance", "..", "data/../victim.lance"} {
		require.NoError(t, d.Remember(t.Context(), "step", File{Name: name}, nil))
		_, reused := Recall[File](t.Context(), d, "step")
		require.False(t, reused, name)
	}
}
