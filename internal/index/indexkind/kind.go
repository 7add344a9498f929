// Package indexkind is the contract between the index workflow and the kinds of
// index, with the helpers that the kinds share.
//
// A segment is made in four steps, each of which may run on another machine and
// more than once:
//
//	Build or Import  some rows, or some of an existing segment -> a part
//	Divide           all parts -> ranges
//	Merge            one range of every part -> a piece
//	Join             all pieces -> the segment's files
package indexkind

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Kind is one kind of index. It holds no state. It may also be a [Searcher], a
// [Trainer], an [Inheritor], a [PathIndexer], a [Warner] or a [RecallMeter].
type Kind interface {
	// Params returns the kind's settings with their defaults, and so also its name.
	Params() Params
	Traits() Traits
	// Owns reports whether a segment is of this kind, in whatever version.
	Owns(segment lance.IndexSegment) bool

	Builder
	Merger
	Checker
}

// Name returns a kind's name on the command line, in lower case.
func Name(kind Kind) string { return kind.Params().IndexType() }

var registered []Kind

// Register adds a kind, while its package initialises.
func Register(kind Kind) {
	registered = append(registered, kind)
	slices.SortStableFunc(registered, func(a, b Kind) int { return a.Traits().Rank - b.Traits().Rank })
}

// Registered returns the kinds by rank. Jobs ask package registry, which imports them all.
func Registered() []Kind { return registered }

// Builder turns table rows into parts.
type Builder interface {
	// Prepare checks the column's type and the settings, and fills in the rest of
	// spec. The versions are set already.
	Prepare(ctx context.Context, spec *Spec, target Target) error
	// Adopt sets spec up to build what can be merged with an existing segment.
	// Prepare follows it.
	Adopt(ctx context.Context, spec *Spec, segment Stored) error
	// Build reads batches of (value, id), which come in the order of their addresses.
	Build(ctx context.Context, env Env, rows Rows) (Part, error)
}

// Merger makes one segment of parts, and of existing segments.
type Merger interface {
	// Import reads a share of a segment's live entries.
	Import(ctx context.Context, env Env, segment Stored, share Share) (Part, error)
	// Divide returns about n ranges. It may return none if there are no entries.
	Divide(ctx context.Context, env Env, parts []Part, n int) ([]json.RawMessage, error)
	Merge(ctx context.Context, env Env, parts []Part, keyRange json.RawMessage) (Part, error)
	// Join gets the pieces in the order of their ranges.
	Join(ctx context.Context, env Env, pieces []Part, folder store.Path) (Output, error)
}

// Checker compares a segment with the table.
type Checker interface {
	// CheckSegment checks the structure of a share of a segment, and adds its live
	// entries to sums.
	CheckSegment(ctx context.Context, env Env, segment Stored, share Share, sums *Checksums) error
	// CheckRows reads batches of (value, address) that the segment covers. It adds
	// the entries that they need to sums, or checks them itself.
	CheckRows(ctx context.Context, env Env, segment Stored, rows Rows, sums *Checksums) error
}

// ErrCannotCheck marks what keeps a [Checker] from judging a segment, and is no fault of it.
var ErrCannotCheck = errors.New("the index cannot be verified")

// Trainer is a kind that needs a model before it can build. Its Params have a [ModelSetting].
type Trainer interface {
	// SampleRows returns how many rows training wants.
	SampleRows(spec Spec) int64
	// Sample draws about n rows from some of the table's, reading only those.
	// The same arguments and seed give the same sample.
	Sample(ctx context.Context, env Env, table *lance.Table, column string, rows []lance.FragmentRows, n int64) (Part, error)
	// Train writes a model. It has the whole process to itself, which env shows.
	Train(ctx context.Context, env Env, samples []Part, model *scratch.Writer) error
}

// Inheritor is a kind with a setting that changes what a query means, which a
// rebuild therefore keeps: its [MetricSetting].
type Inheritor interface {
	// Metric returns that of any segment that serves the same queries, even one of
	// a kind that cannot be built.
	Metric(ctx context.Context, segment Stored) (string, error)
}

// PathIndexer is a kind that indexes only the values at a path inside its column,
// which is its [PathSetting]. Indexes on different paths do not replace each other.
type PathIndexer interface {
	// Path returns "" for a segment of another kind.
	Path(segment lance.IndexSegment) string
}

// PathSetting names the path of a [PathIndexer].
const PathSetting = "path"

// Warner is a kind that can build indexes which do less than a user may expect.
type Warner interface {
	// Warnings gets the prepared spec of a new index.
	Warnings(ctx context.Context, spec Spec, target Target) []string
}

// Spec is everything but the rows that shapes a segment.
type Spec struct {
	Settings     Settings
	FileVersion  lancefile.Version
	IndexVersion int32
	// Adopted says that the spec follows an existing segment.
	Adopted bool
	// IndexKey describes, for the user, what all segments of one index must have
	// in common, and MergeKey what else they need to be merged. Adopt sets them.
	IndexKey, MergeKey string
	// BlockRows caps the rows of one Build, and a block starts on a multiple of
	// BlockAlign within its fragment. Zero leaves them open.
	BlockRows, BlockAlign int64
	// ModelPath is where a Trainer finds its model: a model file, or the folder of
	// an adopted segment. ModelID changes with its content. If Prepare leaves the
	// id empty the job trains a model, and sets both for the steps after that.
	ModelPath store.Path
	ModelID   string
	// InputsID changes with the content of the files that training starts from.
	InputsID string
	// PartitionRows is the size of partition that an untrained index asks for.
	PartitionRows int64 `json:",omitempty"`
	// EntriesPerRow is a guess, for a column whose rows are lists of vectors.
	EntriesPerRow int64 `json:",omitempty"`
	// BaselineError is how far rows that an adopted model already indexes are from it.
	BaselineError float64
}

// Target is what is about to be indexed.
type Target struct {
	Table *lance.Table
	// Column is the path of the column, and Type its type.
	Column string
	Type   arrow.DataType
	// Rows is the number of live rows, and SegmentRows that of the largest segment.
	Rows, SegmentRows int64
	// OnlyImports says that no row of the table will be read.
	OnlyImports bool
	// Memory is a worker process's budget, as far as the submitter knows it.
	Memory int64
}

// Env is what a step works with.
type Env struct {
	Spec
	// Type is the column's.
	Type arrow.DataType
	Work scratch.Dir
	// StorageOptions are the table's.
	StorageOptions map[string]string
	// Memory and Threads are this step's own share.
	Memory  int64
	Threads int
	// Process is what the whole worker process may use.
	Process pool.Limits
	// IncrementalConcat, if set, has begun to join the pieces.
	IncrementalConcat *store.IncrementalConcat
	// Slot, if set, takes the piece that a merge writes.
	Slot *store.Slot
}

// Rows is a stream of batches with two columns: the values, and uint64 ids.
type Rows struct {
	array.RecordReader
	// AtMost is the number of rows if none is deleted.
	AtMost int64
}

// Each calls visit with every batch, which is good only during the call.
func (r Rows) Each(visit func(values arrow.Array, ids []uint64) error) error {
	for r.Next() {
		batch := r.RecordBatch()
		if err := visit(batch.Column(0), batch.Column(1).(*array.Uint64).Values()); err != nil {
			return err
		}
	}
	return r.Err()
}

// Part describes what a step wrote to the work folder.
type Part struct {
	// Entries is what a merge must neither lose nor add to. A row may have any
	// number of them, such as one for each of its words.
	Entries int64 `json:"entries"`
	// Rows is the table rows that Build indexed or Sample drew. A kind with the
	// trait EntryPerRow may leave it to the job.
	Rows int64 `json:"rows"`
	// Skipped counts the rows that were left out, by reason.
	Skipped map[string]int64 `json:"skipped,omitempty"`
	// Files lists every file, so that a later run can check them.
	Files []scratch.File `json:"files,omitempty"`
	// Info is the kind's own, and small.
	Info json.RawMessage `json:"info,omitempty"`
}

// Sum returns the entries, the rows and the files of all parts.
func Sum(parts []Part) (all Part) {
	for _, part := range parts {
		all.Entries, all.Rows, all.Files = all.Entries+part.Entries, all.Rows+part.Rows, append(all.Files, part.Files...)
	}
	return all
}

// Output describes a finished segment.
type Output struct {
	Files      []lance.IndexFile
	DetailsURL string
	Details    []byte
	// Warnings are for the job's summary.
	Warnings []string
}

// Share is number Index of Count even shares.
type Share struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Of returns the share's stretch of n things.
func (s Share) Of(n int64) lancefile.Range {
	return lancefile.Range{Start: n * int64(s.Index) / int64(s.Count), End: n * int64(s.Index+1) / int64(s.Count)}
}

// Encode returns a kind's own value as JSON, for a Part's Info or a range.
func Encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // a mistake in the kind's types, whatever the input
	}
	return data
}

// Infos decodes the Info of each part.
func Infos[T any](parts []Part) ([]T, error) {
	infos := make([]T, len(parts))
	for i, part := range parts {
		if err := json.Unmarshal(part.Info, &infos[i]); err != nil {
			return nil, err
		}
	}
	return infos, nil
}
