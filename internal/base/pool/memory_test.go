package pool

import (
	"math"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/require"
)

func TestAContainerLowersTheMemoryAndNeverRaisesIt(t *testing.T) {
	machine := memlimit.Limit(64 << 30)
	silent := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	require.EqualValues(t, 1<<30, least(machine, memlimit.Limit(1<<30)))
	require.EqualValues(t, 64<<30, least(machine, memlimit.Limit(math.MaxUint64)))
	require.EqualValues(t, 64<<30, least(machine, silent))
	require.EqualValues(t, assumedMemory, least(silent, silent))
}
