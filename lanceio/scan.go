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

type (
	// ScanOptions says which Columns and Rows to read, and in batches of what size.
	// The zero value reads the whole table.
	ScanOptions = lance.ScanOptions
	// FragmentRows is some Ranges of one Fragment. Nil ranges mean all its rows.
	FragmentRows = lance.FragmentRows
	// RowRange is the physical offsets from Start up to but not including End.
	RowRange = lance.RowRange
)

// Scan reads rows in order. A batch is never empty and never spans fragments.
// The caller must release the reader, and check its Err after the last batch.
func (t *Table) Scan(ctx context.Context, options ScanOptions) (array.RecordReader, error) {
	return t.inner().Scan(ctx, options)
}
