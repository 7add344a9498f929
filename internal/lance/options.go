package lance

import (
	"maps"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
)

// Option adjusts how a table is opened or written. A call ignores the options
// that do not concern it.
type Option func(*settings)

type settings struct {
	version         uint64
	tag, branch     string
	storage         map[string]string
	allocator       memory.Allocator
	fileVersion     string
	rowsPerFragment int64
	stableRowIDs    bool
}

func newSettings(options []Option) settings {
	s := settings{
		storage:         map[string]string{},
		allocator:       memory.DefaultAllocator,
		fileVersion:     string(lancefile.V22),
		rowsPerFragment: 1 << 20,
	}
	for _, apply := range options {
		apply(&s)
	}
	return s
}

// WithVersion opens the given version. The default, 0, is the newest.
func WithVersion(version uint64) Option { return func(s *settings) { s.version = version } }

// WithTag opens the version that a tag names, on whichever branch that is.
func WithTag(tag string) Option { return func(s *settings) { s.tag = tag } }

// WithBranch opens a branch other than the main one.
func WithBranch(branch string) Option { return func(s *settings) { s.branch = branch } }

// WithStorageOptions configures the object store, with Lance's option names.
func WithStorageOptions(options map[string]string) Option {
	return func(s *settings) { maps.Copy(s.storage, options) }
}

// StorageOptionsIn returns all that [WithStorageOptions] has put in the options.
func StorageOptionsIn(options []Option) map[string]string { return newSettings(options).storage }

// WithAllocator sets where scans get the memory for their batches.
func WithAllocator(allocator memory.Allocator) Option {
	return func(s *settings) {
		if allocator != nil {
			s.allocator = allocator
		}
	}
}

// WithFileVersion sets the format of a new table's data files: "2.0", "2.1" or
// the default, "2.2".
func WithFileVersion(version string) Option { return func(s *settings) { s.fileVersion = version } }

// WithRowsPerFragment sets how many rows a written fragment holds at most. The
// default is 1,048,576.
func WithRowsPerFragment(rows int64) Option { return func(s *settings) { s.rowsPerFragment = rows } }

// WithStableRowIDs gives a new table row ids that survive updates and compaction.
func WithStableRowIDs() Option { return func(s *settings) { s.stableRowIDs = true } }
