package plansplits

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheHistogramCountsEverySplitOnce(t *testing.T) {
	require.Empty(t, histogram(nil))
	require.Equal(t, []bar{{0, 0, 2}}, histogram([]int64{0, 0}))
	require.Equal(t, []bar{{0, 1, 1}, {2, 3, 0}, {4, 5, 0}, {6, 7, 0}, {8, 9, 2}}, histogram([]int64{9, 1, 8}))
}
