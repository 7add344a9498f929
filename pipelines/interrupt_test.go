package pipelines_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/lanceio"
)

// An interrupted job has either committed and says so, or left the table as it was.
func TestAnInterruptAtAnyOperation(t *testing.T) {
	original := newSite(t)
	for number, j := range jobs {
		t.Run(j.name, func(t *testing.T) {
			t.Parallel()
			random, interrupts := rand.New(rand.NewPCG(seed, uint64(number))), 0
			for n := firstOperation(random); interrupt(t, j, original.clone(t), n); n += stride {
				interrupts++
			}
			require.Positive(t, interrupts)
			t.Logf("count: interrupts %d", interrupts)
		})
	}
}

// interrupt cancels a job at its nth operation, and reports whether there was one.
func interrupt(t *testing.T, j testJob, s site, n int) bool {
	table, err := lanceio.Open(t.Context(), s.path("table"))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	outputs := s.outputs(t)
	stop := storetest.AtNth(s.root(), n, func(_ *storetest.Op, proceed func() error) error {
		cancel()
		return proceed()
	})
	err = j.run(ctx, table, s)
	stop()
	if err != nil {
		require.ErrorIs(t, err, context.Canceled, "operation %d", n)
		require.EqualValues(t, firstVersion, s.version(t), "operation %d", n)
		require.NoError(t, s.run(t, j), "operation %d", n)
	}
	require.Equal(t, firstVersion+j.commits, s.version(t), "operation %d", n)
	require.Equal(t, outputs+j.outputs, s.outputs(t), "operation %d", n)
	return ctx.Err() != nil
}
