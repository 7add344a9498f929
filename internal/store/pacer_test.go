package store

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// sentInASecond counts up to 10,000.
func sentInASecond(t *testing.T, p *pacer, throttled bool) (n int) {
	for start := time.Now(); time.Since(start) < time.Second && n < 10_000; n++ {
		require.NoError(t, p.wait(t.Context()))
		if throttled {
			p.slowDown(time.Now())
		}
	}
	return n
}

func TestTheRateFallsUnderThrottlingAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := newPacer(nil)
		require.NoError(t, err)
		require.Equal(t, 10_000, sentInASecond(t, p, false))
		require.Less(t, sentInASecond(t, p, true), fastestRate/2)
		sentInASecond(t, p, true)
		sentInASecond(t, p, true)
		require.InDelta(t, slowestRate, sentInASecond(t, p, true), 1)
		time.Sleep(10 * time.Second)
		require.Equal(t, 10_000, sentInASecond(t, p, false))

		p, err = newPacer(settings{"lance_aimd_max_rate": "50"})
		require.NoError(t, err)
		require.InDelta(t, 50, sentInASecond(t, p, false), 1)
	})
}
