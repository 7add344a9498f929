package lanceio

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/catalog"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Option adjusts how a table is opened or written. A call ignores the options
// that do not concern it, and the zero Option does nothing.
type Option struct {
	inner     lance.Option
	namespace string
}

func innerOptions(options []Option) (inner []lance.Option) {
	for _, option := range options {
		if option.inner != nil {
			inner = append(inner, option.inner)
		}
	}
	return inner
}

// WithVersion opens the given version. The default, 0, is the newest.
func WithVersion(version uint64) Option { return Option{inner: lance.WithVersion(version)} }

// WithTag opens the version that a tag names, on whichever branch that is.
func WithTag(tag string) Option { return Option{inner: lance.WithTag(tag)} }

// WithBranch opens a branch other than the main one.
func WithBranch(branch string) Option { return Option{inner: lance.WithBranch(branch)} }

// WithStorageOptions configures the object store, with Lance's option names.
func WithStorageOptions(options map[string]string) Option {
	return Option{inner: lance.WithStorageOptions(options)}
}

// WithNamespace has [Open] and [Create] take a table's name, such as sales.eu.orders, in
// place of its URI. The namespace is the URL of a REST namespace, or the folder of a
// directory namespace. Properties have Lance's names, such as headers.Authorization.
//
// The table's storage options then lead back to a REST namespace, so that every reader
// gets fresh credentials and every commit goes through it. [Create] needs a table that
// has been declared there.
func WithNamespace(namespace string, properties map[string]string) Option {
	storage := map[string]string{}
	for name, value := range properties {
		storage[store.NamespacePrefix+name] = value
	}
	return Option{lance.WithStorageOptions(storage), namespace}
}

// locate returns the URI of the table that the options' namespace has under a name.
func locate(ctx context.Context, name string, options []Option) (uri string, _ []lance.Option, _ error) {
	inner, namespace := innerOptions(options), ""
	for _, option := range options {
		namespace = cmp.Or(option.namespace, namespace)
	}
	if namespace == "" {
		return name, inner, nil
	}
	c, err := catalog.Open(ctx, namespace, lance.StorageOptionsIn(inner))
	if err != nil {
		return "", nil, err
	}
	uri, storage, err := c.Locate(ctx, name)
	return uri, append(inner, lance.WithStorageOptions(storage)), err
}

// WithAllocator sets where scans get the memory for their batches.
func WithAllocator(allocator memory.Allocator) Option {
	return Option{inner: lance.WithAllocator(allocator)}
}

// WithFileVersion sets the format of a new table's data files: "2.0", "2.1" or
// the default, "2.2".
func WithFileVersion(version string) Option { return Option{inner: lance.WithFileVersion(version)} }

// WithRowsPerFragment sets how many rows a written fragment holds at most. The
// default is 1,048,576.
func WithRowsPerFragment(rows int64) Option { return Option{inner: lance.WithRowsPerFragment(rows)} }

// WithStableRowIDs gives a new table row ids that survive updates and compaction.
func WithStableRowIDs() Option { return Option{inner: lance.WithStableRowIDs()} }
