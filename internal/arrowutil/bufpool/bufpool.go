// Package bufpool is an Arrow allocator that reuses released buffers.
//
// A scan allocates and drops buffers of the same few sizes over and over, and
// with Go's allocator it spends more time faulting in and zeroing fresh pages
// than decoding.
//
// The memory is NOT zeroed, so it does not suit Arrow's builders and compute
// kernels, some of which count on zeroes. Nothing may point into a buffer once
// it is released: that includes the strings that an Arrow array hands out.
// A buffer that is never released is simply collected, as are idle ones.
package bufpool

import (
	"math/bits"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Allocator is the process-wide recycling allocator. It is safe for concurrent use.
var Allocator memory.Allocator = &allocator{}

const (
	// Go aligns blocks of this size and up to 64 bytes, as Arrow prefers.
	smallest = 256
	// Each doubling of size is divided into four classes, which wastes at most a fifth.
	stepBits = 2
)

type allocator struct {
	// Each pool holds pointers to the first byte of buffers of one capacity.
	pools [64 << stepBits]sync.Pool
}

// classOf returns the smallest class that holds size bytes, and its capacity.
func classOf(size int) (class, capacity int) {
	last := max(size, smallest) - 1
	shift := bits.Len(uint(last)) - 1 - stepBits
	steps := last>>shift + 1
	return shift<<stepBits + steps, steps << shift
}

func (a *allocator) Allocate(size int) []byte {
	class, capacity := classOf(size)
	if first, ok := a.pools[class].Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:size]
	}
	return make([]byte, size, capacity)
}

func (a *allocator) Reallocate(size int, b []byte) []byte {
	if size <= cap(b) {
		return b[:size]
	}
	grown := a.Allocate(size)
	copy(grown, b)
	a.Free(b)
	return grown
}

func (a *allocator) Free(b []byte) {
	if class, capacity := classOf(cap(b)); capacity == cap(b) {
		a.pools[class].Put(unsafe.SliceData(b))
	}
}
