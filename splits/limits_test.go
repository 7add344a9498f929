package splits

import (
	"bytes"
	"testing"

	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func TestSplitsPastALimitAreRefused(t *testing.T) {
	huge, split := make([]byte, maxSize+1), new(Split)
	alloclimit.Refused(t, "limit of 256 MiB", func() error { return split.UnmarshalJSON(huge) })
	alloclimit.Refused(t, "limit of 256 MiB", func() error { return split.UnmarshalBinary(huge) })

	fragment := Fragment{Packed: deflate(bytes.Repeat([]byte{1}, 2*(maxRanges+1)))}
	alloclimit.Refused(t, "limit of 4194304 ranges", func() error {
		_, err := fragment.RowRanges()
		return err
	})
}
