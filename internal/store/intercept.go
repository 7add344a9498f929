package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// OpKind names an operation, mostly after the method that makes it.
type OpKind string

// The operations that a [Hook] sees.
const (
	OpOpen        OpKind = "open"
	OpRead        OpKind = "read"
	OpSize        OpKind = "size"
	OpReadAll     OpKind = "read all"
	OpCreate      OpKind = "create"
	OpWrite       OpKind = "write"
	OpCommit      OpKind = "commit"
	OpPut         OpKind = "put"
	OpPutIfAbsent OpKind = "put if absent"
	OpStat        OpKind = "stat"
	OpList        OpKind = "list"
	OpRemove      OpKind = "remove"
	OpRemoveAll   OpKind = "remove all"
	OpConcat      OpKind = "concat"
)

// Op is one operation on a store.
type Op struct {
	Kind OpKind
	Path Path
	// Data is the buffer of OpRead, or the bytes of OpWrite or of a put. A hook may
	// shorten it before it proceeds.
	Data []byte
}

// Hook stands in for an operation, which happens only if it calls proceed. Hooks
// run concurrently, and outside a bucket's retries.
type Hook func(op *Op, proceed func() error) error

type interceptor struct {
	under Path
	hook  Hook
}

var (
	interceptors     atomic.Pointer[[]*interceptor]
	interceptorsLock sync.Mutex
)

// Intercept is for tests: until stop is called, every operation of this process
// at or under the given path goes through hook. Files that are open keep their hooks.
func Intercept(under Path, hook Hook) (stop func()) {
	added := &interceptor{under, hook}
	editInterceptors(func(all []*interceptor) []*interceptor { return append(all, added) })
	return func() {
		editInterceptors(func(all []*interceptor) []*interceptor {
			return slices.DeleteFunc(all, func(i *interceptor) bool { return i == added })
		})
	}
}

func editInterceptors(edit func([]*interceptor) []*interceptor) {
	interceptorsLock.Lock()
	defer interceptorsLock.Unlock()
	var all []*interceptor
	if current := interceptors.Load(); current != nil {
		all = slices.Clone(*current)
	}
	interceptors.Store(new(edit(all)))
}

func intercepted(b backend, p Path) backend {
	if all := interceptors.Load(); all != nil {
		for _, i := range *all {
			folder := strings.TrimSuffix("/"+i.under.Key, "/") + "/"
			if p.Scheme == i.under.Scheme && p.Bucket == i.under.Bucket && strings.HasPrefix("/"+p.Key+"/", folder) {
				b = hooked{b, p, i.hook}
			}
		}
	}
	return b
}

// hooked is a backend for one path.
type hooked struct {
	next backend
	path Path
	hook Hook
}

func (h hooked) run(kind OpKind, proceed func() error) error {
	return h.hook(&Op{Kind: kind, Path: h.path}, proceed)
}

func (h hooked) runWith(kind OpKind, data []byte, proceed func(data []byte) error) error {
	op := &Op{kind, h.path, data}
	return h.hook(op, func() error { return proceed(op.Data) })
}

func fetch[T any](h hooked, kind OpKind, proceed func() (T, error)) (result T, err error) {
	err = h.run(kind, func() (err error) {
		result, err = proceed()
		return err
	})
	return result, err
}

func (h hooked) open(ctx context.Context, key string) (File, error) {
	f, err := fetch(h, OpOpen, func() (File, error) { return h.next.open(ctx, key) })
	if err != nil {
		if f != nil {
			f.Close()
		}
		return nil, err
	}
	return hookedFile{f, h}, nil
}

func (h hooked) create(ctx context.Context, key string, d Durability) (Writer, error) {
	w, err := fetch(h, OpCreate, func() (Writer, error) { return h.next.create(ctx, key, d) })
	if err != nil {
		if w != nil {
			w.Abort()
		}
		return nil, err
	}
	return hookedWriter{w, h}, nil
}

func (h hooked) readAll(ctx context.Context, key string, limit int64) ([]byte, error) {
	return fetch(h, OpReadAll, func() ([]byte, error) { return h.next.readAll(ctx, key, limit) })
}

func (h hooked) put(ctx context.Context, key string, data []byte) error {
	return h.runWith(OpPut, data, func(data []byte) error { return h.next.put(ctx, key, data) })
}

func (h hooked) putIfAbsent(ctx context.Context, key string, data []byte) error {
	return h.runWith(OpPutIfAbsent, data, func(data []byte) error { return h.next.putIfAbsent(ctx, key, data) })
}

func (h hooked) stat(ctx context.Context, key string) (Info, error) {
	return fetch(h, OpStat, func() (Info, error) { return h.next.stat(ctx, key) })
}

func (h hooked) list(ctx context.Context, key string) ([]Info, error) {
	return fetch(h, OpList, func() ([]Info, error) { return h.next.list(ctx, key) })
}

func (h hooked) remove(ctx context.Context, key string) error {
	return h.run(OpRemove, func() error { return h.next.remove(ctx, key) })
}

func (h hooked) removeAll(ctx context.Context, key string) error {
	return h.run(OpRemoveAll, func() error { return h.next.removeAll(ctx, key) })
}

func (h hooked) concat(ctx context.Context, key string, sources []Source, tail []byte) error {
	return h.run(OpConcat, func() error { return h.next.concat(ctx, key, sources, tail) })
}

type hookedFile struct {
	File
	h hooked
}

func (f hookedFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	return f.h.runWith(OpRead, buf, func(buf []byte) error { return f.File.ReadAt(ctx, buf, offset) })
}

func (f hookedFile) Size(ctx context.Context) (int64, error) {
	return fetch(f.h, OpSize, func() (int64, error) { return f.File.Size(ctx) })
}

type hookedWriter struct {
	Writer
	h hooked
}

func (w hookedWriter) Write(data []byte) (n int, err error) {
	err = w.h.runWith(OpWrite, data, func(data []byte) (err error) {
		n, err = w.Writer.Write(data)
		return err
	})
	return n, err
}

func (w hookedWriter) Commit() error { return w.h.run(OpCommit, w.Writer.Commit) }
