package input

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// The reader of a Parquet column holds a dictionary and a page, each in two forms.
// Writers keep both to about usualPageBytes.
const (
	leafReaderBytes = 64 << 10
	usualPageBytes  = 1 << 20
)

// readWithin decodes columns, each given as its leaves, in about share bytes.
func (p *parquetFile) readWithin(ctx context.Context, columns [][]int, groups []int, share int64, values *bounded, use func(arrow.RecordBatch) error) error {
	if bands := p.bandsOf(columns, groups, share); bands != nil {
		// A machine without a temporary folder may well have the memory.
		if to, err := newSpill(values.file); err == nil {
			defer to.file.Close()
			for i := 0; i < len(groups) && err == nil; i++ {
				err = p.readBands(ctx, bands, groups[i], to, values, use)
			}
			return err
		}
	}
	return p.read(ctx, slices.Concat(columns...), groups, values, use)
}

// bandsOf divides columns into bands whose readers fit in memory together.
// It returns none unless all would be far over, since bands cost a temporary file.
func (p *parquetFile) bandsOf(columns [][]int, groups []int, share int64) (bands [][]int) {
	var held, total int64
	for _, leaves := range columns {
		var bytes int64
		for _, leaf := range leaves {
			var largest int64
			for _, group := range groups {
				largest = max(largest, p.ParquetReader().MetaData().RowGroups[group].Columns[leaf].MetaData.TotalUncompressedSize)
			}
			bytes += leafReaderBytes + 4*min(largest, usualPageBytes)
		}
		if bands == nil || held+bytes > share/4 {
			bands, held = append(bands, nil), 0
		}
		bands[len(bands)-1] = append(bands[len(bands)-1], leaves...)
		held, total = held+bytes, total+bytes
	}
	if total <= 3*share/2 || len(bands) == 1 {
		return nil
	}
	return bands
}

// readBands gives the batches that read would for one row group. It decodes one band
// after another into the spill, and then puts their batches side by side.
func (p *parquetFile) readBands(ctx context.Context, bands [][]int, group int, to *spill, values *bounded, use func(arrow.RecordBatch) error) error {
	var streams []*ipc.Reader
	var fields []arrow.Field
	to.size = 0
	for _, leaves := range bands {
		start, out := to.size, bufio.NewWriterSize(to, 256<<10)
		var w *ipc.Writer
		err := p.read(ctx, leaves, []int{group}, values, func(batch arrow.RecordBatch) error {
			if w == nil {
				w, fields = ipc.NewWriter(out, ipc.WithSchema(batch.Schema())), append(fields, batch.Schema().Fields()...)
			}
			if err := ctx.Err(); err != nil {
				values.file.cause = err
				return err
			}
			return w.Write(batch)
		})
		if err != nil || w == nil {
			return err // without a batch, the caller finds any rows missing
		} else if err := w.Close(); err != nil {
			return err
		} else if err := out.Flush(); err != nil {
			return err
		}
		stream, err := ipc.NewReader(io.NewSectionReader(to.file, start, to.size-start), ipc.WithAllocator(values))
		if err != nil {
			return err
		}
		defer stream.Release()
		streams = append(streams, stream)
	}
	for schema := arrow.NewSchema(fields, nil); ; {
		var columns []arrow.Array
		*values.total = 0
		for _, stream := range streams {
			if stream.Next() {
				columns = append(columns, stream.RecordBatch().Columns()...)
			} else if stream.Err() != nil {
				return stream.Err()
			}
		}
		if columns == nil {
			return nil
		}
		for _, column := range columns {
			if len(columns) != len(fields) || column.Len() != columns[0].Len() {
				return damaged("its columns differ in length")
			}
		}
		if err := use(array.NewRecordBatch(schema, columns, int64(columns[0].Len()))); err != nil {
			return err
		}
	}
}

// spill is a file in the system's temporary folder. It has no name, so not even a kill leaves it behind.
type spill struct {
	input *reader
	file  *os.File
	size  int64
}

func newSpill(input *reader) (*spill, error) {
	file, err := os.CreateTemp("", "lancebeam-")
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return &spill{input: input, file: file}, nil
}

func (s *spill) Write(data []byte) (int, error) {
	n, err := s.file.WriteAt(data, s.size)
	if s.size += int64(n); err != nil {
		s.input.cause = fmt.Errorf("its columns do not fit in memory together, nor in a temporary file: raise --memory, or set TMPDIR: %w", err)
	}
	return n, err
}
