package short

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopyStaysWithinCapacity(t *testing.T) {
	src := []byte("The quick brown fox jumps over the lazy dog, and then over it again.")
	for size := range len(src) {
		for capacity := size; capacity <= len(src); capacity++ {
			dst := make([]byte, len(src))
			Copy(dst[:size:capacity], src[:size])
			require.Equal(t, src[:size], dst[:size])
			end := min(capacity, max(size, Bytes))
			require.Equal(t, bytes.Repeat([]byte{0}, len(dst)-end), dst[end:])
		}
	}
}
