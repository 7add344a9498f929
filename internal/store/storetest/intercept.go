package storetest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lancebeam/lancebeam/internal/store"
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
	Path store.Path
	// Data is the buffer of OpRead, or the bytes of OpWrite or of a put. A hook may
	// shorten it before it proceeds.
	Data []byte
}

// Hook stands in for an operation, which happens only if it calls proceed. Hooks
// run concurrently, and outside a bucket's retries.
type Hook func(op *Op, proceed func() error) error

type interceptor struct {
	under store.Path
	hook  Hook
}

var (
	interceptors     atomic.Pointer[[]*interceptor]
	interceptorsLock sync.Mutex
)

func init() { store.TestHook = intercepted }

// Intercept passes every operation of this process at or under the given path
// through hook, until stop is called. Files that are open keep their hooks.
func Intercept(under store.Path, hook Hook) (stop func()) {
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

func intercepted(b store.Backend, p store.Path) store.Backend {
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

// hooked is a store for one path.
type hooked struct {
	next store.Backend
	path store.Path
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

func (h hooked) Open(ctx context.Context, key string) (store.File, error) {
	f, err := fetch(h, OpOpen, func() (store.File, error) { return h.next.Open(ctx, key) })
	if err != nil {
		if f != nil {
			f.Close()
		}
		return nil, err
	}
	return hookedFile{f, h}, nil
}

func (h hooked) Create(ctx context.Context, key string, d store.Durability) (store.Writer, error) {
	w, err := fetch(h, OpCreate, func() (store.Writer, error) { return h.next.Create(ctx, key, d) })
	if err != nil {
		if w != nil {
			w.Abort()
		}
		return nil, err
	}
	return hookedWriter{w, h}, nil
}

func (h hooked) ReadAll(ctx context.Context, key string, limit int64) ([]byte, error) {
	return fetch(h, OpReadAll, func() ([]byte, error) { return h.next.ReadAll(ctx, key, limit) })
}

func (h hooked) Put(ctx context.Context, key string, data []byte) error {
	return h.runWith(OpPut, data, func(data []byte) error { return h.next.Put(ctx, key, data) })
}

func (h hooked) PutIfAbsent(ctx context.Context, key string, data []byte) error {
	return h.runWith(OpPutIfAbsent, data, func(data []byte) error { return h.next.PutIfAbsent(ctx, key, data) })
}

func (h hooked) Stat(ctx context.Context, key string) (store.Info, error) {
	return fetch(h, OpStat, func() (store.Info, error) { return h.next.Stat(ctx, key) })
}

func (h hooked) List(ctx context.Context, key string) ([]store.Info, error) {
	return fetch(h, OpList, func() ([]store.Info, error) { return h.next.List(ctx, key) })
}

func (h hooked) Folders(ctx context.Context, key string) ([]string, error) {
	return fetch(h, OpList, func() ([]string, error) { return h.next.Folders(ctx, key) })
}

func (h hooked) Remove(ctx context.Context, key string) error {
	return h.run(OpRemove, func() error { return h.next.Remove(ctx, key) })
}

func (h hooked) RemoveAll(ctx context.Context, key string) error {
	return h.run(OpRemoveAll, func() error { return h.next.RemoveAll(ctx, key) })
}

func (h hooked) Concat(ctx context.Context, key string, sources []store.Source, tail []byte) error {
	return h.run(OpConcat, func() error { return h.next.Concat(ctx, key, sources, tail) })
}

type hookedFile struct {
	store.File
	h hooked
}

func (f hookedFile) ReadAt(ctx context.Context, buf []byte, offset int64) error {
	return f.h.runWith(OpRead, buf, func(buf []byte) error { return f.File.ReadAt(ctx, buf, offset) })
}

func (f hookedFile) Size(ctx context.Context) (int64, error) {
	return fetch(f.h, OpSize, func() (int64, error) { return f.File.Size(ctx) })
}

type hookedWriter struct {
	store.Writer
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
