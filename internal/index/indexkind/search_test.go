package indexkind

import (
	"slices"
	"testing"

	"math/rand/v2"

	"github.com/stretchr/testify/require"
)

func TestRangesAgreeWithAskingOfEachKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var ranges Ranges
		var asked [30]bool
		for low := random.IntN(5); low < 20; low += 1 + random.IntN(4) {
			high := low + 1 + random.IntN(4)
			ranges.Intervals = append(ranges.Intervals, Interval{[]byte{byte(low)}, []byte{byte(high)}})
			for ; low < high; low++ {
				asked[low] = true
			}
		}
		low := random.IntN(25)
		high := low + random.IntN(5)
		require.Equal(t, slices.Contains(asked[low:high+1], true), ranges.Touches([]byte{byte(low)}, []byte{byte(high)}))
		require.Equal(t, !slices.Contains(asked[low:high+1], false), ranges.Covers([]byte{byte(low)}, []byte{byte(high)}))
	}
}
