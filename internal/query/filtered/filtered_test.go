package filtered

import (
	"slices"
	"testing"

	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
)

func TestAClaimCountsRowsBeforeTheFilter(t *testing.T) {
	table, random := numbers.Table(t, 300, 100), rand.New(rand.NewPCG(1, 2))
	asked := slices.Concat(numbers.Range(10, 50, 1), numbers.Range(100, 120, 1), numbers.Range(150, 200, 1), numbers.Range(200, 300, 1))
	for range 100 {
		start := random.IntN(len(asked))
		end := start + 1 + random.IntN(len(asked)-start)
		request := Request{Columns: []string{"n"}, Claim: lance.Claim{Start: int64(start), Extend: func(to int64) int64 { return min(to, int64(end)) }}}
		request.Add("", lance.FragmentRows{Fragment: 0, Ranges: []lance.RowRange{{Start: 10, End: 50}}})
		request.Add("n % 2 = 0", lance.FragmentRows{Fragment: 1, Ranges: []lance.RowRange{{End: 20}, {Start: 50, End: 100}}})
		request.Add("", lance.FragmentRows{Fragment: 2, Ranges: []lance.RowRange{{End: 100}}})
		batches, err := Read(t.Context(), table, request)
		require.NoError(t, err)
		got := []int64{}
		require.NoError(t, Each(batches, func(batch arrow.RecordBatch) error {
			got = append(got, numbers.Of(batch)...)
			return nil
		}))
		require.Equal(t, slices.DeleteFunc(slices.Clone(asked[start:end]), func(n int64) bool { return n/100 == 1 && n%2 == 1 }), got)
	}
}
