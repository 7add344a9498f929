package indexkind

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersionFor(t *testing.T) {
	traits := Traits{Versions: []Version{{Number: 0}, {Number: 1, Since: 14, StableOnly: true}, {Number: 2, Since: 16}}}
	for _, c := range []struct {
		release int
		stable  bool
		want    int32
	}{{0, true, 0}, {13, true, 0}, {14, true, 1}, {15, false, 0}, {16, false, 2}, {99, true, 2}} {
		require.Equal(t, c.want, traits.VersionFor(c.release, c.stable).Number, "%+v", c)
	}
}
