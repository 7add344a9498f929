// Package collect gathers decoded values in Arrow buffers.
//
// Unlike Arrow's own builders, a [Builder] lends its memory to the decoder, does
// not need that memory zeroed, and lets nulls be marked in any order.
//
// The sizes and types that reach a builder come from files. So that decoders
// need not check each append, a builder that is asked for something impossible
// aborts: it unwinds to the enclosing [Arena.Run], which returns the error.
package collect

import (
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// MaxCount bounds every count of rows or values, so that sums cannot overflow.
const MaxCount = 1 << 48

// Arena owns the memory of the builders of one read, and holds it to a limit.
// It is not safe for concurrent use.
type Arena struct {
	mem         memory.Allocator
	limit, used int
	builders    []*Builder
	idle        []*Builder
}

// NewArena returns an arena that allocates at most limit bytes at a time.
func NewArena(mem memory.Allocator, limit int64) *Arena {
	return &Arena{mem: mem, limit: int(min(limit, MaxCount))}
}

// Lasting returns an arena with the same limit, for values that outlive the read.
// The garbage collector frees its memory, so it need not be released.
func (a *Arena) Lasting() *Arena {
	return &Arena{mem: memory.NewGoAllocator(), limit: a.limit}
}

// Used returns the bytes that are allocated.
func (a *Arena) Used() int { return a.used }

// Release frees all memory that no finished array holds.
func (a *Arena) Release() {
	for _, b := range a.builders {
		b.Free()
	}
}

type aborted struct{ error }

func abort(format string, args ...any) { panic(aborted{fmt.Errorf(format, args...)}) }

// Run calls work, and turns a builder's abort, or any other panic, into an error.
func (a *Arena) Run(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case aborted:
			err = cause.error
		default:
			err = panics.From(cause)
		}
	}()
	return work()
}

// Borrow returns an empty builder of bytes, for scratch space.
func (a *Arena) Borrow() *Builder {
	if len(a.idle) == 0 {
		return a.New(arrow.PrimitiveTypes.Uint8)
	}
	b := a.idle[len(a.idle)-1]
	a.idle = a.idle[:len(a.idle)-1]
	return b
}

// Return takes back what [Arena.Borrow] lent.
func (a *Arena) Return(b *Builder) {
	b.Reset()
	a.idle = append(a.idle, b)
}

// Times multiplies two counts, and aborts if the product exceeds [MaxCount].
func Times(a, b int) int {
	if a|b < 0 || (a|b)>>24 != 0 && b != 0 && a > MaxCount/b {
		abort("%d times %d values are too many", a, b)
	}
	return a * b
}

// View reinterprets bytes as little-endian words, which need not be aligned.
// Unlike Arrow's GetData it also takes structs, and never reaches past len(data).
func View[T any](data []byte) []T {
	var word T
	n := len(data) / int(unsafe.Sizeof(word))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&data[0])), n)
}

// buffer is a growing Arrow buffer.
type buffer struct {
	bytes []byte // the part in use; its capacity is what has been allocated
	owner *memory.Buffer
}

// reserve makes room for n more bytes.
func (b *buffer) reserve(a *Arena, n int) {
	size, capacity := len(b.bytes), cap(b.bytes)
	if n <= capacity-size {
		return
	}
	most := capacity + a.limit - a.used
	if n > most-size {
		abort("the values need more than the %d bytes that one read may take", a.limit)
	}
	grown := max(size+n, min(2*capacity, (capacity+most)/2))
	if b.owner == nil {
		b.owner = memory.NewResizableBuffer(a.mem)
	}
	b.owner.Reserve(grown)
	b.bytes = b.owner.Buf()[:size:grown]
	a.used += grown - capacity
}

// extend adds n bytes of any content, and returns them.
func (b *buffer) extend(a *Arena, n int) []byte {
	size := len(b.bytes)
	if uint(n) > uint(cap(b.bytes)-size) {
		b.reserve(a, n)
	}
	b.bytes = b.bytes[:size+n]
	return b.bytes[size:]
}

// cover extends a bitmap to hold n bits, and sets its new bytes to fill.
func (b *buffer) cover(a *Arena, n int, fill byte) {
	if missing := (n+7)/8 - len(b.bytes); missing > 0 {
		repeat(b.extend(a, missing), []byte{fill})
	}
}

func (b *buffer) free(a *Arena) {
	if b.owner != nil {
		b.owner.Release()
	}
	a.used -= cap(b.bytes)
	*b = buffer{}
}

// finished returns the Arrow buffer, which the arena still holds a reference to.
func (b *buffer) finished() *memory.Buffer {
	if b.owner == nil {
		return memory.NewBufferBytes(nil)
	}
	b.owner.ResizeNoShrink(len(b.bytes))
	return b.owner
}
