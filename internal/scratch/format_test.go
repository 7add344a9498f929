package scratch

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store"
)

// A checkpoint only saves time, so one from a newer release is passed over and not refused.
func TestOnlyACheckpointOfThisFormatIsReused(t *testing.T) {
	golden, err := os.ReadFile(goldenCheckpoint)
	require.NoError(t, err)
	d, fingerprint := Dir{Path: store.Path{Key: t.TempDir()}, Resumed: true}, Fingerprint("part", 1)
	require.False(t, step(t, d, fingerprint))
	for format, reused := range map[string]bool{`"format":1`: true, `"format":2`: false} {
		stored := bytes.Replace(golden, []byte(`"format":1`), []byte(format), 1)
		require.NoError(t, d.Path.Join("done", fingerprint).Put(t.Context(), stored))
		require.Equal(t, reused, step(t, d, fingerprint), format)
	}
}
