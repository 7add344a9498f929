package lance

import (
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// SameValues reports whether the live rows of a fragment had the same values in some
// columns in an earlier version. It holds about memory bytes.
func (t *Table) SameValues(ctx context.Context, earlier *Table, fragment uint32, columns []string, memory int64) (bool, error) {
	deleted, err := t.DeletedRows(ctx, fragment)
	if err != nil {
		return false, err
	}
	var now, was batchCursor
	options := ScanOptions{Columns: columns, Rows: []FragmentRows{{Fragment: fragment}}, IncludeDeleted: true, BatchBytes: min(memory/8, 4<<20), Parallelism: 1}
	if now.RecordReader, err = t.Scan(ctx, options); err != nil {
		return false, err
	}
	defer now.Release()
	if was.RecordReader, err = earlier.Scan(ctx, options); err != nil {
		return false, err
	}
	defer was.Release()

	rows, skipped := int64(t.fragments[fragment].PhysicalRows), deleted.Iterator()
	for at := int64(0); at < rows; {
		end := rows
		if skipped.HasNext() {
			end = int64(skipped.PeekNext())
		}
		if at == end {
			at = int64(skipped.Next()) + 1
			continue
		}
		if err := cmp.Or(now.seek(at), was.seek(at)); err != nil {
			return false, err
		}
		end = min(end, now.end, was.end)
		for i, column := range now.RecordBatch().Columns() {
			if !array.SliceEqual(column, at-now.start, end-now.start, was.RecordBatch().Column(i), at-was.start, end-was.start) {
				return false, nil
			}
		}
		at = end
	}
	return true, nil
}

// batchCursor is a scan whose batch at hand has the rows from start up to end.
type batchCursor struct {
	array.RecordReader
	start, end int64
}

func (c *batchCursor) seek(row int64) error {
	for row >= c.end {
		if !c.Next() {
			return cmp.Or(c.Err(), io.ErrUnexpectedEOF)
		}
		c.start, c.end = c.end, c.end+c.RecordBatch().NumRows()
	}
	return nil
}
