//go:build !linux

package bufpool

// PreferHugePages does nothing on this system.
func PreferHugePages[T any]([]T) {}
