package lanceio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// The columns that every table has besides its own. Both are uint64.
const (
	RowID      = "_rowid"
	RowAddress = "_rowaddr"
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
	return t.inner().Scan(ctx, lance.ScanOptions{
		Columns: options.Columns, Rows: convert(options.Rows, FragmentRows.inner), IncludeDeleted: options.IncludeDeleted,
		BatchRows: options.BatchRows, BatchBytes: options.BatchBytes, Parallelism: options.Parallelism, JSONAsText: options.JSONAsText,
	})
}

func (f FragmentRows) inner() lance.FragmentRows {
	return lance.FragmentRows{Fragment: f.Fragment, Ranges: convert(f.Ranges, func(r RowRange) lance.RowRange { return lance.RowRange(r) })}
}

// convert keeps nil apart from empty: one means all, and the other none.
func convert[From, To any](from []From, each func(From) To) []To {
	if from == nil {
		return nil
	}
	to := make([]To, len(from))
	for i, value := range from {
		to[i] = each(value)
	}
	return to
}
