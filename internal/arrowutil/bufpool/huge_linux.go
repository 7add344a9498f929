package bufpool

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// PreferHugePages asks for huge pages under a large slice that has not been
// touched yet. Random access to it then misses the TLB far less often.
func PreferHugePages[T any](s []T) {
	var element T
	size, start := uintptr(cap(s))*unsafe.Sizeof(element), unsafe.Pointer(unsafe.SliceData(s))
	if skip := -uintptr(start) % hugePage; size >= skip+hugePage {
		_ = unix.Madvise(unsafe.Slice((*byte)(start), size)[skip:][:(size-skip)&^(hugePage-1)], unix.MADV_HUGEPAGE)
	}
}
