package progress

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSharesOfAStageAddUpToItsTotal(t *testing.T) {
	var added []int64
	ctx := Listen(t.Context(), func(stage string, rows int64) {
		require.Equal(t, "train", stage)
		added = append(added, rows)
	})
	Advance(ctx, 0.5) // outside a tracked stage
	ctx, end := Track(ctx, Stage{"train", 100})
	Advance(Part(Part(ctx, 0.5), 0.5), 1)
	Advance(ctx, 0.5)
	end()
	Advance(ctx, 0.5)
	require.Equal(t, []int64{25, 50, 25, 0}, added)
}
