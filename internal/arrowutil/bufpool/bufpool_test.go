package bufpool

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachClassHasOneCapacity(t *testing.T) {
	capacities := map[int]int{}
	for size := 0; size < 1<<40; size += 1 + size/50 {
		class, capacity := classOf(size)
		require.GreaterOrEqual(t, capacity, size)
		require.LessOrEqual(t, capacity, max(smallest, size+size/4))
		if known, ok := capacities[class]; ok {
			require.Equal(t, known, capacity)
		}
		capacities[class] = capacity
		again, _ := classOf(capacity)
		require.Equal(t, class, again)
	}
}

func TestReallocateKeepsTheContent(t *testing.T) {
	b := Allocator.Allocate(3)
	copy(b, "abc")
	b = Allocator.Reallocate(1<<20, b)
	require.Len(t, b, 1<<20)
	require.Equal(t, "abc", string(b[:3]))
}

func TestReleasedBuffersAreReused(t *testing.T) {
	cycle := func() { Allocator.Free(Allocator.Allocate(100_000)) }
	require.Less(t, testing.AllocsPerRun(100, cycle), 1.0)
}
