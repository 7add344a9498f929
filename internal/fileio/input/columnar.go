package input

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/lance"
)

const (
	batchRows  = 8192
	batchBytes = 1 << 20
	// leafBatchBytes is enough of one column to be worth a batch.
	leafBatchBytes = 4 << 10
	// guessedRowBytes stands in where a file does not say how many rows it has.
	guessedRowBytes = 32
)

// readColumnar keeps the errors of use apart from those of the decoder.
func (t Task) readColumnar(ctx context.Context, r *reader, want *arrow.Schema, share int64, use func([]arrow.Array) error) error {
	var useErr error
	each := func(batch arrow.RecordBatch) error {
		if batch, useErr = t.File.Partition.addTo(batch, want); useErr == nil {
			useErr = Pick(batch, want, func(arrays []arrow.Array) error { return useDecoded(arrays, want, use) })
		}
		return useErr
	}
	err := r.decode(func() error {
		if t.File.Format == formatParquet {
			return t.readParquet(ctx, r, want, share, each)
		}
		return t.readArrow(r, share, each)
	})
	return cmp.Or(useErr, err)
}

func openTable(ctx context.Context, uri string, options Options) (*Input, error) {
	table, err := lance.Open(ctx, uri, lance.WithStorageOptions(options.Storage))
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	in := &Input{Rows: table.CountRows()}
	if in.Schema, err = options.Project(table.Schema()); err != nil {
		return nil, fmt.Errorf("input %s: %w", uri, err)
	}
	columns, err := columnsOf(table, in.Schema)
	if err != nil {
		return nil, err
	}
	size := int64(taskRows)
	if fragments := table.Fragments(); len(fragments) > 0 {
		sizes, err := table.ColumnSizes(ctx, fragments[0].ID, columns)
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", uri, err)
		}
		var bytes int64
		for _, s := range sizes {
			bytes += s.DecodedBytes
		}
		width := max(bytes/max(fragments[0].PhysicalRows, 1), 1)
		in.Bytes, size = width*in.Rows, max(min(size, taskBytes/width), 1)
	}
	cut, err := blocks.Plan(table, table.Fragments(), columns, size, 1)
	for i := range cut {
		in.Tasks = append(in.Tasks, Task{Block: &cut[i]})
	}
	return in, err
}

// columnsOf returns the table's own spelling of the columns of want.
func columnsOf(table *lance.Table, want *arrow.Schema) (columns []string, _ error) {
	schema := table.Schema()
	at, err := Positions(schema, want)
	for _, i := range at {
		columns = append(columns, schema.Field(i).Name)
	}
	return columns, err
}

func (t Task) readTable(ctx context.Context, want *arrow.Schema, share int64, use func([]arrow.Array) error) (err error) {
	defer nameInput(t.Block.Table.URI, &err)
	table, err := t.Block.Table.Open(ctx)
	if err != nil {
		return err
	}
	columns, err := columnsOf(table, want)
	if err != nil {
		return err
	}
	rows, err := table.WithBlobBytes(ctx, columns, lance.BlobOptions{BatchBytes: batchBytes, RowBytes: share / 4}, func(columns []string) (array.RecordReader, error) {
		return t.Block.Scan(ctx, table, columns, share, lance.Claim{})
	})
	if err != nil {
		return err
	}
	defer rows.Release()
	return Each(rows, want, use)
}
