package dofn

import (
	"context"
	"strconv"
	"testing"

	"math/rand/v2"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/lance"
)

type (
	countJob  struct{ engine.Config }
	countTask struct{ Rows int64 }
	countRows struct{ Source }
)

func (t countTask) Size() int64 { return t.Rows }

// betweenRows is where a test takes the runner's part.
var betweenRows func()

var countRowsStep = DefineSource[countRows](func(_ countJob, _ context.Context, _ countTask, claim lance.Claim) (rows []int64, _ error) {
	for row := claim.Start; claim.To(row+1) > row; row++ {
		rows = append(rows, row)
		betweenRows()
	}
	return rows, nil
})

func TestASourceThatIsSplitWhileItReadsGivesEveryRowOnce(t *testing.T) {
	const rows = 500
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	doFn, step := countRowsStep.newDoFn()
	step.Job, step.Run.Cluster = []byte("{}"), true
	fn := doFn.(*countRows)
	require.NoError(t, fn.Setup())
	task, err := encodeAll([]countTask{{rows}})
	require.NoError(t, err)
	whole, err := fn.CreateInitialRestriction(task[0].key, task[0].value)
	require.NoError(t, err)
	require.EqualValues(t, rows, fn.RestrictionSize("", nil, whole))

	seen, splits := map[string]int{}, 0
	emit := func(_ string, row []byte) { seen[string(row)]++ }
	for queue := []offsetrange.Restriction{whole}; len(queue) > 0; queue = queue[1:] {
		tracker := fn.CreateTracker(queue[0])
		betweenRows = func() {
			if random.IntN(20) > 0 {
				return
			}
			if _, rest, _ := tracker.TrySplit(random.Float64()); rest != nil {
				queue, splits = append(queue, rest.(offsetrange.Restriction)), splits+1
			}
		}
		fn.StartBundle(ctx, emit)
		require.NoError(t, fn.ProcessElement(ctx, tracker, task[0].key, task[0].value, emit))
		require.True(t, tracker.IsDone())
		require.NoError(t, fn.FinishBundle(ctx, emit))
	}
	require.Greater(t, splits, 5)
	require.Len(t, seen, rows)
	for row := range rows {
		require.Equal(t, 1, seen[strconv.Itoa(row)], "row %d", row)
	}
}

func TestATaskThatCannotBeDividedRunsOnce(t *testing.T) {
	step := Whole(func(countJob, context.Context, countTask) ([]string, error) { return []string{"done"}, nil })
	var all []string
	for _, rows := range []offsetrange.Restriction{{End: 4}, {Start: 4, End: 10}} {
		tracker := Splittable{}.CreateTracker(rows)
		claim, _ := Claim(tracker)
		out, err := step(countJob{}, t.Context(), countTask{10}, claim)
		require.NoError(t, err)
		require.True(t, tracker.IsDone())
		all = append(all, out...)
	}
	require.Equal(t, []string{"done"}, all)
}

func TestAWorkerOfAnotherReleaseRefuses(t *testing.T) {
	require.ErrorContains(t, (&Step{Release: "0.0.1"}).Setup(), "but 0.0.1 submitted the job")
}
