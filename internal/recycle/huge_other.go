//go:build !linux

package recycle

// PreferHugePages does nothing on this system.
func PreferHugePages[T any]([]T) {}
