package store

import (
	"testing"
	"time"
)

// SetListPage lets a test page through a short listing.
func SetListPage(size int) (restore func()) {
	old := listPage
	listPage = size
	return func() { listPage = old }
}

// SetSecond scales the waits of the connections that a test makes.
func SetSecond(t *testing.T, d time.Duration) {
	second = d
	t.Cleanup(func() { second = time.Second })
}

// WasSlowed reports whether the rate of requests to p's bucket has been lowered.
func WasSlowed(p Path) bool { return connectionOf(p).bucket.pacer.lowRate < fastestRate }
