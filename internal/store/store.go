package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

// File is a file open for ranged reads. It is safe for concurrent use.
type File interface {
	// ReadAt fills buf from the given offset, or fails.
	ReadAt(ctx context.Context, buf []byte, offset int64) error
	Size(ctx context.Context) (int64, error)
	Close() error
}

// Writer writes one new file. Until Commit returns, others may see the file in
// part or not at all, so only write under a name that nothing refers to yet.
type Writer interface {
	io.Writer
	Commit() error
	// Abort discards the file. After a successful Commit it does nothing, so it
	// can be deferred.
	Abort()
}

// Durability says whether a file must survive a power cut.
type Durability bool

const (
	// Durable is for files that a commit will name.
	Durable Durability = true
	// Scratch is for files whose loss costs only work.
	Scratch Durability = false
)

// Info describes a file.
type Info struct {
	// Name is relative to the folder that was listed.
	Name     string
	Size     int64
	Modified time.Time
}

// Backend is one store. Its keys are those of a [Path], whose methods explain these.
type Backend interface {
	Open(ctx context.Context, key string) (File, error)
	ReadAll(ctx context.Context, key string, limit int64) ([]byte, error)
	Create(ctx context.Context, key string, d Durability) (Writer, error)
	Put(ctx context.Context, key string, data []byte) error
	PutIfAbsent(ctx context.Context, key string, data []byte) error
	Stat(ctx context.Context, key string) (Info, error)
	List(ctx context.Context, key string) ([]Info, error)
	Folders(ctx context.Context, key string) ([]string, error)
	Remove(ctx context.Context, key string) error
	RemoveAll(ctx context.Context, key string) error
	Concat(ctx context.Context, key string, sources []Source, tail []byte) error
}

// TestHook gives what to use in place of a path's store. Only package storetest sets it.
var TestHook func(Backend, Path) Backend

// call runs one operation on p's store.
func call[T any](ctx context.Context, p Path, op func(Backend) (T, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%s: %w", p, panics.From(value))
		}
	}()
	var b Backend = disk{}
	if !p.IsLocal() {
		if b, err = openBucket(ctx, p); err != nil {
			return result, err
		}
	}
	if TestHook != nil {
		b = TestHook(b, p)
	}
	return op(b)
}

func do(ctx context.Context, p Path, op func(Backend) error) error {
	_, err := call(ctx, p, func(b Backend) (struct{}, error) { return struct{}{}, op(b) })
	return err
}

// InParallel makes requests 0 to n-1, at most limit at a time, and starts no more
// after an error. It returns when none is running.
func InParallel(ctx context.Context, n, limit int, request func(ctx context.Context, i int) error) error {
	group, groupCtx := panics.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return request(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Open opens p for reading. In a bucket it makes no request, so a missing file
// may show only on the first read.
func (p Path) Open(ctx context.Context) (File, error) {
	return call(ctx, p, func(b Backend) (File, error) { return b.Open(ctx, p.Key) })
}

// ReadAt fills buf from p and keeps nothing open, for a caller with thousands of files.
func (p Path) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	if len(buf) == 0 {
		return nil
	}
	file, err := p.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.ReadAt(ctx, buf, offset)
}

// ReadAll returns the content of p, and refuses a file larger than limit.
func (p Path) ReadAll(ctx context.Context, limit int64) ([]byte, error) {
	return call(ctx, p, func(b Backend) ([]byte, error) { return b.ReadAll(ctx, p.Key, limit) })
}

// Create starts a new file at p, with any folders above it.
func (p Path) Create(ctx context.Context, d Durability) (Writer, error) {
	return call(ctx, p, func(b Backend) (Writer, error) { return b.Create(ctx, p.Key, d) })
}

// Put durably replaces p. A reader sees the old content or the new, never a mix.
func (p Path) Put(ctx context.Context, data []byte) error {
	return do(ctx, p, func(b Backend) error { return b.Put(ctx, p.Key, data) })
}

// PutIfAbsent durably creates p in one atomic step, or fails with
// [io/fs.ErrExist]. That error may come from a retry of this very call, and
// after any other error the file may exist: read it to learn whose it is.
func (p Path) PutIfAbsent(ctx context.Context, data []byte) error {
	return do(ctx, p, func(b Backend) error { return b.PutIfAbsent(ctx, p.Key, data) })
}

// Stat describes the file at p.
func (p Path) Stat(ctx context.Context) (Info, error) {
	return call(ctx, p, func(b Backend) (Info, error) { return b.Stat(ctx, p.Key) })
}

// List returns every file under the folder p, at any depth, sorted by name.
// A folder that does not exist is empty.
func (p Path) List(ctx context.Context) ([]Info, error) {
	return call(ctx, p, func(b Backend) ([]Info, error) { return b.List(ctx, p.Key) })
}

// Folders returns the names of the folders right under p, sorted.
func (p Path) Folders(ctx context.Context) ([]string, error) {
	return call(ctx, p, func(b Backend) ([]string, error) { return b.Folders(ctx, p.Key) })
}

// Remove deletes the file at p, or an empty folder where [Path.HasFolders]. It is
// no error if there is none.
func (p Path) Remove(ctx context.Context) error {
	return do(ctx, p, func(b Backend) error { return b.Remove(ctx, p.Key) })
}

// RemoveAll deletes the folder p with all that it holds.
func (p Path) RemoveAll(ctx context.Context) error {
	return do(ctx, p, func(b Backend) error { return b.RemoveAll(ctx, p.Key) })
}

// Concat durably writes the sources, then tail, to p. The bytes stay inside the
// store where it can copy them itself.
func (p Path) Concat(ctx context.Context, sources []Source, tail []byte) error {
	for _, s := range sources {
		if s.Path.Scheme != p.Scheme || s.Path.Bucket != p.Bucket || !p.IsLocal() && !maps.Equal(s.Path.access(), p.access()) {
			return p.streamConcat(ctx, sources, tail)
		}
	}
	err := do(ctx, p, func(b Backend) error { return b.Concat(ctx, p.Key, sources, tail) })
	if errors.Is(err, errCannotCopy) {
		return p.streamConcat(ctx, sources, tail)
	}
	return err
}

func (p Path) streamConcat(ctx context.Context, sources []Source, tail []byte) error {
	w, err := p.Create(ctx, Durable)
	if err != nil {
		return err
	}
	defer w.Abort()
	buf := make([]byte, 8<<20)
	for _, s := range sources {
		if err := s.CopyTo(ctx, w, buf); err != nil {
			return err
		}
	}
	if _, err := w.Write(tail); err != nil {
		return err
	}
	return w.Commit()
}
