package lanceio

import (
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Option adjusts how a table is opened or written. A call ignores the options
// that do not concern it, and the zero Option does nothing.
type Option struct{ inner lance.Option }

func innerOptions(options []Option) (inner []lance.Option) {
	for _, option := range options {
		if option.inner != nil {
			inner = append(inner, option.inner)
		}
	}
	return inner
}

// WithVersion opens the given version. The default, 0, is the newest.
func WithVersion(version uint64) Option { return Option{lance.WithVersion(version)} }

// WithTag opens the version that a tag names, on whichever branch that is.
func WithTag(tag string) Option { return Option{lance.WithTag(tag)} }

// WithBranch opens a branch other than the main one.
func WithBranch(branch string) Option { return Option{lance.WithBranch(branch)} }

// WithStorageOptions configures the object store, with Lance's option names.
func WithStorageOptions(options map[string]string) Option {
	return Option{lance.WithStorageOptions(options)}
}

// WithAllocator sets where scans get the memory for their batches.
func WithAllocator(allocator memory.Allocator) Option { return Option{lance.WithAllocator(allocator)} }

// WithFileVersion sets the format of a new table's data files: "2.0", "2.1" or
// the default, "2.2".
func WithFileVersion(version string) Option { return Option{lance.WithFileVersion(version)} }

// WithRowsPerFragment sets how many rows a written fragment holds at most. The
// default is 1,048,576.
func WithRowsPerFragment(rows int64) Option { return Option{lance.WithRowsPerFragment(rows)} }

// WithStableRowIDs gives a new table row ids that survive updates and compaction.
func WithStableRowIDs() Option { return Option{lance.WithStableRowIDs()} }
