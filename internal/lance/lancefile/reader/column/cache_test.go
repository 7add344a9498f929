package column

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCacheKeepsTheNewestWithinItsBound(t *testing.T) {
	var c Cache[int, int]
	loads := func(key, size int) (loaded bool) {
		got, err := c.Get(key, func() (int, int, error) { loaded = true; return -key, size, nil })
		require.NoError(t, err)
		require.Equal(t, -key, got)
		return loaded
	}
	_, err := c.Get(0, func() (int, int, error) { return 0, 0, errors.New("broken") })
	require.Error(t, err)
	for key := range 5 {
		require.True(t, loads(key, cacheBytes/4))
	}
	require.False(t, loads(1, 0))
	require.True(t, loads(0, 10*cacheBytes))
	require.False(t, loads(0, 0), "the newest entries stay, however large")
	require.True(t, loads(3, 0))
}
