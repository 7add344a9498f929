package lance

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/utf8check"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// fragmentWriter cuts a stream of batches into fragments of one file each.
type fragmentWriter struct {
	table     *Table
	maxRows   int64
	fragments appendFragments
	paths     []store.Path

	// The file being written, if any.
	out     store.Writer
	encoder *writer.Writer
	rows    int64
}

func (w *fragmentWriter) writeAll(ctx context.Context, rows array.RecordReader) error {
	for rows.Next() {
		if err := w.write(ctx, rows.RecordBatch()); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil || w.out == nil {
		return err
	}
	return w.finishFile()
}

func (w *fragmentWriter) write(ctx context.Context, batch arrow.RecordBatch) error {
	if stored := jsonb.StoredSchema(batch.Schema()); stored != batch.Schema() {
		var err error
		if batch, err = jsonb.Convert(batch, stored, w.table.settings.allocator); err != nil {
			return err
		}
		defer batch.Release()
	}
	for i, values := range batch.Columns() {
		if err := utf8check.Array(values.Data()); err != nil {
			return fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
	}
	for done := int64(0); done < batch.NumRows() && ctx.Err() == nil; {
		if w.out == nil {
			if err := w.startFile(ctx); err != nil {
				return err
			}
		}
		n := min(batch.NumRows()-done, w.maxRows-w.rows)
		slice := batch.NewSlice(done, done+n)
		err := w.encoder.Write(slice)
		slice.Release()
		if done, w.rows = done+n, w.rows+n; err == nil && w.rows == w.maxRows {
			err = w.finishFile()
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *fragmentWriter) startFile(ctx context.Context) error {
	path := w.table.root.Join(manifest.DataDir, strings.ToLower(rand.Text())+".lance")
	out, err := path.Create(ctx, store.Durable)
	if err != nil {
		return err
	}
	w.out, w.rows, w.paths = out, 0, append(w.paths, path)
	w.encoder, err = writer.New(out, w.table.schema, w.table.fileVersion, writer.Options{})
	return err
}

func (w *fragmentWriter) finishFile() error {
	summary, err := w.encoder.Close()
	if err != nil {
		return err
	}
	if err := w.out.Commit(); err != nil {
		return err
	}
	file := newDataFile(w.table.fileVersion, w.paths[len(w.paths)-1].Base(), summary.Size, summary.FieldIDs)
	w.fragments = append(w.fragments, &tablepb.Fragment{Files: []*tablepb.DataFile{file}, PhysicalRows: uint64(summary.Rows)})
	w.out = nil
	return nil
}

func (w *fragmentWriter) discard(ctx context.Context) {
	if w.out != nil {
		w.out.Abort()
	}
	discard(ctx, w.paths...)
}
