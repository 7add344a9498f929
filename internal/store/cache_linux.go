package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// dropFromCache lets the kernel reuse the pages of a part of a file that is synced. In a
// virtual machine, pages that it has not used lately cost several times as much to fill.
func dropFromCache(file *os.File, offset, size int64) {
	_ = unix.Fadvise(int(file.Fd()), offset, size, unix.FADV_DONTNEED)
}
