package transforms

import (
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/splits"
)

func TestAReadThatIsSplitMeanwhileGivesEveryRowOnce(t *testing.T) {
	const rows = 2_000_000
	table := numbers.Table(t, rows, 700_000)
	for filter, step := range map[string]int64{"": 1, "n % 3 = 0": 3} {
		plan := planSplits{Table: table.URI(), Version: table.Version(), Options: splits.Options{Filter: filter}}
		var fn readBatches
		var got []int64
		var handedBack int
		require.NoError(t, plan.ProcessElement(t.Context(), nil, func(key string, split []byte) {
			whole, err := fn.CreateInitialRestriction(key, split)
			require.NoError(t, err)
			require.EqualValues(t, rows, fn.RestrictionSize(key, split, whole))
			for queue := []offsetrange.Restriction{whole}; len(queue) > 0; queue = queue[1:] {
				tracker := fn.CreateTracker(queue[0])
				require.NoError(t, fn.ProcessElement(t.Context(), tracker, key, split, func(batch Batch) {
					got = append(got, numbers.Of(batch)...)
					if _, rest, _ := tracker.TrySplit(0.6); rest != nil {
						queue, handedBack = append(queue, rest.(offsetrange.Restriction)), handedBack+1
					}
				}))
				require.True(t, tracker.IsDone())
			}
		}))
		require.Greater(t, handedBack, 1, filter)
		slices.Sort(got)
		require.True(t, slices.Equal(numbers.Range(0, rows, step), got), filter)
	}
}
