// Package indexjob plans the jobs that build, merge and verify indexes, and
// holds their steps. A step is a method that turns one descriptor into others,
// so the same steps run in a Beam graph or, for package index/build, in plain goroutines.
package indexjob

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// The stages that report progress.
const (
	stageSample = "sample"
	stageTrain  = "train"
	stageRead   = "read"
	stageMerge  = "merge"
	stageCheck  = "check"
)

// Subject is the index that a job works on. Every step gets it.
type Subject struct {
	engine.Config
	// Table has the column, and no fragment.
	Table   lance.Excerpt
	Column  string
	FieldID int32
	Name    string
	Kind    string
	Spec    indexkind.Spec
}

func newSubject(table *lance.Table, column lance.Column, kind indexkind.Kind, name string) (Subject, error) {
	excerpt, err := table.Excerpt(nil, []string{column.Path})
	return Subject{Table: excerpt, Column: column.Path, FieldID: column.ID, Name: name, Kind: indexkind.Name(kind)}, err
}

// env returns what one of the kind's steps works with.
func (s Subject) env(ctx context.Context) (indexkind.Kind, indexkind.Env, error) {
	env := indexkind.Env{Spec: s.Spec, Work: s.Work.Dir, StorageOptions: s.Table.StorageOptions, Memory: s.Limits.Share(), Threads: 1, Process: s.Limits}
	kind, err := registry.Named(s.Kind)
	if err != nil {
		return nil, env, err
	}
	table, err := s.Table.Open(ctx)
	if err != nil {
		return nil, env, err
	}
	column, err := table.Column(s.Column)
	env.Type = column.Field.Type
	return kind, env, err
}

// openTable reads the whole manifest of the job's version, which only the steps
// that read existing segments need.
func (s Subject) openTable(ctx context.Context) (*lance.Table, error) {
	return indexmeta.OpenPlanned(ctx, s.Table)
}

// Slice is a share of an existing segment.
type Slice struct {
	Segment index.Segment
	Share   indexkind.Share
}

func (s Slice) rows() int64 { return s.Share.Of(s.Segment.Rows).Len() }

// sliceSegment cuts a segment into shares of about the given number of rows.
func sliceSegment(segment index.Segment, rows int64) []Slice {
	shares := make([]Slice, max((segment.Rows+rows-1)/rows, 1))
	segment.Stamps = make([]string, len(segment.Stamps)) // of no use to a worker
	for i := range shares {
		shares[i] = Slice{segment, indexkind.Share{Index: i, Count: len(shares)}}
	}
	return shares
}

func (s Subject) stored(ctx context.Context, kind indexkind.Kind, segment index.Segment) (indexkind.Stored, error) {
	table, err := s.openTable(ctx)
	if err != nil {
		return indexkind.Stored{}, err
	}
	return indexkind.NewStored(table, kind, indexmeta.Metadata(segment))
}

// scan calls use with a block's claimed (value, id) rows, and returns how many there were.
func (s Subject) scan(
	ctx context.Context, block blocks.Block, claim lance.Claim, table *lance.Table, idColumn, stage string, use func(indexkind.Rows) error,
) (int64, error) {
	reader, err := block.Scan(ctx, table, []string{s.Column, idColumn}, s.Limits.Share(), claim)
	if err != nil {
		return 0, err
	}
	defer reader.Release()
	counted := &countingReader{RecordReader: reader, count: func(rows int64) { progress.Add(ctx, stage, rows) }}
	if err := use(indexkind.Rows{RecordReader: counted, AtMost: block.PhysicalRows - claim.Start}); err != nil {
		if reader.Err() != nil {
			return 0, err // it names its fragment
		}
		return 0, fmt.Errorf("%s, column %q: %w", block, s.Column, err)
	}
	return counted.rows, nil
}

type countingReader struct {
	array.RecordReader
	count func(rows int64)
	rows  int64
}

func (r *countingReader) Next() bool {
	if !r.RecordReader.Next() {
		return false
	}
	r.rows += r.RecordBatch().NumRows()
	r.count(r.RecordBatch().NumRows())
	return true
}
