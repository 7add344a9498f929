package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

const (
	defaultBatchRows  = 64 << 10
	defaultBatchBytes = 16 << 20
	// bucketReadAhead is the least number of batches in flight from an object store.
	bucketReadAhead = 4
)

// ScanOptions says what to read. The zero value reads the whole table.
type ScanOptions struct {
	// Columns are names, or paths to nested fields such as address.city, and may
	// include [RowID] and [RowAddress]. In a path, a name with a dot goes between
	// backquotes. A nested field comes as a flat column named by its path, and is
	// null wherever a parent is. Empty means all of the table's own.
	Columns []string
	// Rows are read in the order given. Nil means all fragments.
	Rows []FragmentRows
	// BatchRows is the most rows in a batch, 65,536 by default.
	BatchRows int
	// BatchBytes is the size that batches are cut to, 16 MiB by default. Values of
	// varying size are judged by their page and the batches before, so a batch
	// with unusually large ones can exceed it.
	BatchBytes int64
	// IncludeDeleted also returns the rows that are marked as deleted.
	IncludeDeleted bool
	// Parallelism is how many batches are decoded at once, by default one for each
	// core. With 1, local files are read in the caller's goroutine.
	Parallelism int
	// JSONAsText gives JSON columns as text, in Arrow's JSON extension type. Without
	// it they come in Lance's binary form.
	JSONAsText bool

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// FragmentRows is some rows of one fragment.
type FragmentRows struct {
	Fragment uint32
	// Ranges ascend and do not overlap. Nil means all rows.
	Ranges []RowRange
}

// RowRange is the physical offsets from Start up to but not including End.
type RowRange struct {
	Start, End int64
}

// Scan reads rows in order. A batch is never empty and never spans fragments.
// The caller must release the reader, and check its Err after the last batch.
func (t *Table) Scan(ctx context.Context, options ScanOptions) (array.RecordReader, error) {
	return t.ScanClaimed(ctx, options, Claim{})
}

// ScanClaimed is [Table.Scan] from the claim's start. It claims each batch before
// it reads it, and ends where the claim does.
func (t *Table) ScanClaimed(ctx context.Context, options ScanOptions, claim Claim) (array.RecordReader, error) {
	if options.BatchRows < 0 || options.BatchBytes < 0 || options.Parallelism < 0 {
		return nil, errors.New("batch sizes and parallelism cannot be negative")
	}
	outputs, err := t.project(options.Columns)
	if err != nil {
		return nil, err
	}
	targets, err := t.targets(options.Rows)
	if err != nil {
		return nil, err
	}
	fields := make([]arrow.Field, len(outputs))
	for i, o := range outputs {
		fields[i] = o.field
	}
	metadata := arrow.MetadataFrom(t.schema.Metadata)
	stored := arrow.NewSchema(fields, &metadata)
	s := &scanner{
		stored: stored, schema: stored, targets: skip(targets, claim.Start), claim: claim, claimed: claim.Start,
		width: cmp.Or(options.Parallelism, runtime.GOMAXPROCS(0)),
		sizer: newBatchSizer(int64(cmp.Or(options.BatchRows, defaultBatchRows)), cmp.Or(options.BatchBytes, defaultBatchBytes), fields),
		open: func(ctx context.Context, f *tablepb.Fragment) (*fragmentReader, error) {
			return t.openFragment(ctx, f, outputs, options.IncludeDeleted)
		},
	}
	if options.JSONAsText {
		s.schema = jsonb.TextSchema(stored)
	}
	if !t.root.IsLocal() {
		s.width = max(s.width, bucketReadAhead)
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.Retain()
	return s, nil
}

// target is the rows wanted of one fragment. No range is empty.
type target struct {
	fragment *tablepb.Fragment
	ranges   []lancefile.Range
}

func (t *Table) targets(rows []FragmentRows) ([]target, error) {
	if rows == nil {
		for _, f := range t.manifest.Fragments {
			rows = append(rows, FragmentRows{Fragment: uint32(f.Id)})
		}
	}
	var targets []target
	for _, wanted := range rows {
		f, err := t.fragment(wanted.Fragment)
		if err != nil {
			return nil, err
		}
		ranges, err := checkRanges(wanted.Ranges, int64(f.PhysicalRows))
		if err != nil {
			return nil, inFragment(f, err)
		}
		if len(ranges) > 0 {
			targets = append(targets, target{f, ranges})
		}
	}
	return targets, nil
}

func checkRanges(wanted []RowRange, rows int64) ([]lancefile.Range, error) {
	if wanted == nil {
		wanted = []RowRange{{0, rows}}
	}
	var ranges []lancefile.Range
	var previous int64
	for _, r := range wanted {
		if r.Start < previous || r.End < r.Start || r.End > rows {
			return nil, fmt.Errorf("rows %d to %d are out of order, or outside its %d rows", r.Start, r.End, rows)
		}
		if previous = r.End; r.Start < r.End {
			ranges = append(ranges, lancefile.Range(r))
		}
	}
	return ranges, nil
}
