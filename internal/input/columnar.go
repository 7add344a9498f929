package input

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/blocks"
	"github.com/lancebeam/lancebeam/internal/lance"
)

const (
	batchRows  = 8192
	batchBytes = 1 << 20
	// guessedRowBytes stands in where a file does not say how many rows it has.
	guessedRowBytes = 32
)

// bounded is an allocator that refuses what a damaged length would ask for.
type bounded struct {
	memory.GoAllocator
	limit int64
}

func (b *bounded) Allocate(size int) []byte { return b.Reallocate(size, nil) }

func (b *bounded) Reallocate(size int, old []byte) []byte {
	if size < 0 || int64(size) > b.limit {
		panic(tooLarge(fmt.Errorf("it needs %s at once", humanize.IBytes(uint64(size)))))
	}
	if old == nil {
		return b.GoAllocator.Allocate(size)
	}
	return b.GoAllocator.Reallocate(size, old)
}

func tooLarge(err error) error {
	return fmt.Errorf("%w; if the file is sound, write it in smaller batches, or allow more memory or fewer threads", err)
}

func openParquet(r *reader, streams int, share int64) (*pqarrow.FileReader, error) {
	allocator := &bounded{limit: share}
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled, properties.BufferSize = true, int64(r.bufferSize(share, streams))
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = share/2, share/2
	opened, err := file.NewParquetReader(r, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	return pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, allocator)
}

func planParquet(f File, r *reader, share int64) (p part, _ error) {
	opened, err := openParquet(r, 1, share)
	if err != nil {
		return p, err
	}
	var rows, bytes int64
	for i, group := range opened.ParquetReader().MetaData().RowGroups {
		if i == 0 || rows >= taskRows || bytes >= taskBytes {
			p.tasks, rows, bytes = append(p.tasks, Task{File: f, From: int64(i)}), 0, 0
		}
		p.tasks[len(p.tasks)-1].To = int64(i + 1)
		rows, bytes = rows+group.NumRows, bytes+group.TotalByteSize
		p.rows, p.bytes = p.rows+group.NumRows, p.bytes+group.TotalByteSize
	}
	p.schema, err = opened.Schema()
	return p, err
}

func (t Task) readParquet(ctx context.Context, r *reader, want *arrow.Schema, share int64, use func([]arrow.Array) error) error {
	opened, err := openParquet(r, want.NumFields(), share)
	if err != nil {
		return err
	}
	schema, err := opened.Schema()
	if err != nil {
		return err
	}
	at, err := Positions(schema, want)
	if err != nil {
		return err
	}
	var leaves, groups []int
	for _, i := range at {
		leaves = appendLeaves(leaves, opened.Manifest.Fields[i])
	}
	var rows, bytes int64
	for i := t.From; i < t.To; i++ {
		group := opened.ParquetReader().MetaData().RowGroups[i]
		groups, rows, bytes = append(groups, int(i)), rows+group.NumRows, bytes+group.TotalByteSize
		for _, leaf := range leaves {
			bytes += 4 * group.Columns[leaf].MetaData.NumValues // their levels, however well they compress
		}
	}
	opened.Props.BatchSize = min(max(batchBytes/max(bytes/max(rows, 1), 1), 1), batchRows)
	batches, err := opened.GetRecordReader(ctx, leaves, groups)
	if err != nil {
		return err
	}
	defer batches.Release()
	err = Each(batches, want, func(arrays []arrow.Array) error {
		rows -= int64(arrays[0].Len())
		return use(arrays)
	})
	if (err == nil || errors.Is(err, io.EOF)) && rows != 0 {
		return errors.New("it is damaged: its pages do not hold the rows that its footer counts")
	}
	return err
}

func appendLeaves(leaves []int, field pqarrow.SchemaField) []int {
	if field.IsLeaf() {
		return append(leaves, field.ColIndex)
	}
	for _, child := range field.Children {
		leaves = appendLeaves(leaves, child)
	}
	return leaves
}

func arrowOptions(share int64) []ipc.Option {
	// The allocator is the limit on a batch, since its message says what to do.
	return []ipc.Option{ipc.WithAllocator(&bounded{limit: share}), ipc.WithBodySizeLimit(0)}
}

func planArrow(f File, r *reader, share int64) (part, error) {
	p := part{rows: f.Size / guessedRowBytes, bytes: f.Size}
	if f.Format == formatArrowStream {
		stream, err := ipc.NewReader(r, arrowOptions(share)...)
		if err != nil {
			return p, err
		}
		defer stream.Release()
		p.schema, p.tasks = stream.Schema(), []Task{{File: f}}
		return p, nil
	}
	opened, err := ipc.NewFileReader(r, arrowOptions(share)...)
	if err != nil {
		return p, err
	}
	batches := int64(opened.NumRecords())
	if batches > f.Size {
		return p, errors.New("it is damaged: it counts more batches than it has bytes")
	}
	step := max(batches*taskBytes/f.Size, 1)
	for from := int64(0); from < batches; from += step {
		p.tasks = append(p.tasks, Task{File: f, From: from, To: min(from+step, batches)})
	}
	p.schema = opened.Schema()
	return p, opened.Close()
}

func (t Task) readArrow(r *reader, want *arrow.Schema, share int64, use func([]arrow.Array) error) error {
	if t.File.Format == formatArrowStream {
		stream, err := ipc.NewReader(r.stream(share), arrowOptions(share)...)
		if err != nil {
			return err
		}
		defer stream.Release()
		return Each(stream, want, use)
	}
	opened, err := ipc.NewFileReader(r, arrowOptions(share)...)
	if err != nil {
		return err
	}
	for i := t.From; i < t.To; i++ {
		batch, err := opened.RecordBatch(int(i))
		if err == nil {
			err = Pick(batch, want, use)
		}
		if err != nil {
			return err
		}
	}
	return opened.Close()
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
	defer func() {
		if err != nil {
			err = fmt.Errorf("input %s: %w", t.Block.Table.URI, err)
		}
	}()
	table, err := t.Block.Table.Open(ctx)
	if err != nil {
		return err
	}
	columns, err := columnsOf(table, want)
	if err != nil {
		return err
	}
	rows, err := t.Block.Scan(ctx, table, columns, share)
	if err != nil {
		return err
	}
	defer rows.Release()
	return Each(rows, want, use)
}
