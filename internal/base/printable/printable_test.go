package printable

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACharacterMaySpanWrites(t *testing.T) {
	var out strings.Builder
	w := Writer{Out: &out}
	for _, b := range []byte("日\u009b\r\x9b\t\n") {
		_, err := w.Write([]byte{b})
		require.NoError(t, err)
	}
	require.Equal(t, "日\\u009b\\u000d\ufffd\t\n", out.String())
}
