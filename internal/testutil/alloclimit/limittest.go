// Package alloclimit checks that bad input is refused before memory is spent on it.
package alloclimit

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// mostBytes is far below any size that a refusal is meant to save.
const mostBytes = 32 << 20

// Frugal requires that work allocates little. No other test may run meanwhile.
func Frugal(t testing.TB, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(mostBytes), "bytes allocated")
}

// Refused requires that work is [Frugal], and fails with an error that has cause in it.
func Refused(t testing.TB, cause string, work func() error) {
	t.Helper()
	Frugal(t, func() { require.ErrorContains(t, work(), cause) })
}
