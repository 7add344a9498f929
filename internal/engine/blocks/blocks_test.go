package blocks

import (
	"testing"

	"math/rand/v2"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
)

func TestBlocksHoldEveryRowOnceAndInOrder(t *testing.T) {
	const rows = 1000
	table, random := numbers.Table(t, rows, 300), rand.New(rand.NewPCG(1, 2))
	for range 30 {
		size, align := 20+random.Int64N(700), 1+random.Int64N(16)
		cut, err := Plan(table, table.Fragments(), []string{"n"}, size, align)
		require.NoError(t, err)
		var got []int64
		for _, block := range cut {
			require.Less(t, block.PhysicalRows, size+align)
			require.Zero(t, int64(len(got))%300%align)
			opened, err := block.Open(t.Context())
			require.NoError(t, err)
			batches, err := block.Scan(t.Context(), opened, []string{"n"}, 1<<20, lance.Claim{})
			require.NoError(t, err)
			for batches.Next() {
				got = append(got, numbers.Of(batches.RecordBatch())...)
			}
			require.NoError(t, batches.Err())
			batches.Release()
		}
		require.Equal(t, numbers.Range(0, rows, 1), got)
	}
}

func TestATableThatHasGrownALittleIsCutAsBefore(t *testing.T) {
	require.Equal(t, Size(20_000_000, 2), Size(21_000_000, 2))
	require.EqualValues(t, minRows, Size(0, 2))
	require.EqualValues(t, maxRows, Size(10_000_000_000, 64))
}
