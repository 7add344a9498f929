package reader

import (
	"bytes"
	"context"
	"sync/atomic"
	"testing"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
)

// memoryFile counts what is read from it.
type memoryFile struct {
	data            []byte
	requests, bytes atomic.Int64
}

func (f *memoryFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	f.requests.Add(1)
	f.bytes.Add(int64(len(buf)))
	if offset+int64(len(buf)) > int64(len(f.data)) {
		return errclass.ErrTruncated
	}
	copy(buf, f.data[offset:])
	return ctx.Err()
}

func (f *memoryFile) Size(context.Context) (int64, error) { return int64(len(f.data)), nil }

func (f *memoryFile) Close() error { return nil }

func openBytes(t testing.TB, file *memoryFile, remote bool, options Options) (*File, error) {
	source, err := fetch.New(t.Context(), file, options.Size, remote)
	if err != nil {
		return nil, err
	}
	return open(t.Context(), "test.lance", source, options)
}

// dirtyAllocator shows up code that counts on zeroed memory, or uses it after release.
type dirtyAllocator struct{}

func (dirtyAllocator) Allocate(size int) []byte { return bytes.Repeat([]byte{0xa5}, size) }

func (a dirtyAllocator) Reallocate(size int, b []byte) []byte {
	grown := a.Allocate(size)
	copy(grown, b)
	a.Free(b)
	return grown
}

func (dirtyAllocator) Free(b []byte) { clear(b) }
