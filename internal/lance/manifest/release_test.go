package manifest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

func TestOurCommitsCarryTheStockRelease(t *testing.T) {
	m := &tablepb.Manifest{Writer: &tablepb.Writer{Library: "lance", Version: "14.0.3"}}
	for range 3 {
		require.Equal(t, Release("14.0.3"), ReleaseOf(m))
		m = &tablepb.Manifest{Writer: Signature(m)}
		require.Equal(t, "lancebeam", m.Writer.Library)
	}
	_, known := ReleaseOf(&tablepb.Manifest{Writer: Signature(nil)}).Major()
	require.False(t, known)
}

func TestAnUnknownFlagNamesItsWriter(t *testing.T) {
	m := &tablepb.Manifest{Writer: &tablepb.Writer{Library: "lance", Version: "99.1.0"}, ReaderFlags: 1 << 19, WriterFlags: 1<<18 | 1<<40}
	require.NoError(t, CheckReadable(m))
	require.Regexp(t, `writer flag bit 40\): Lance 99.1.0 wrote it.*Upgrade lancebeam`, CheckWritable(m).Error())
}
