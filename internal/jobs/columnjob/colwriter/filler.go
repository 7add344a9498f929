package colwriter

import (
	"cmp"
	"context"
	"io"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/fileio/rowcodec"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
)

// batchBytes keeps a batch in the processor's cache on its way to the writer.
const batchBytes = 512 << 10

// recentRows is how many offsets go into the bitmap at once.
const recentRows = 1024

// Stretch is consecutive physical rows of one fragment.
type Stretch struct {
	Fragment uint32
	lance.RowRange
}

// Filler writes the columns for a stretch. A row that is not set is null, or in
// an update stays as it was.
type Filler struct {
	write     func(arrow.RecordBatch) error
	builder   *rowcodec.Builder
	next, end int64
	// The rows that were set. They go into the bitmap a batch at a time, which is faster.
	set    roaring.Bitmap
	recent []uint32

	// The values before an update, the batch of them at hand, and its first offset.
	old              array.RecordReader
	batch            *rowcodec.Encoder
	batchStart, upTo int64
	oldFields        []arrow.Field
	row              []byte
}

// NewFiller hands write plain rows. Call Release when done with it.
func (t *Target) NewFiller(ctx context.Context, table *lance.Table, s Stretch, write func(arrow.RecordBatch) error, memory int64) (f *Filler, err error) {
	f = &Filler{write: write, builder: rowcodec.NewBuilder(t.plain, t.Version != lancefile.V20), next: s.Start, upTo: s.Start, end: s.End}
	if !t.Update {
		return f, nil
	}
	for _, field := range t.plain.Fields() {
		f.oldFields = append(f.oldFields, jsonb.Retype(field, arrow.BinaryTypes.LargeBinary)) // copied as it is
	}
	blobs := lance.BlobOptions{BatchBytes: batchBytes, RowBytes: memory / 4, RefuseExternal: true}
	f.old, err = table.WithBlobBytes(ctx, input.Names(t.Columns), blobs, func(columns []string) (array.RecordReader, error) {
		return table.Scan(ctx, lance.ScanOptions{
			Columns: columns, Rows: []lance.FragmentRows{{Fragment: s.Fragment, Ranges: []lance.RowRange{s.RowRange}}},
			IncludeDeleted: true, BatchBytes: min(memory/8, 4<<20), Parallelism: 1,
		})
	})
	return f, err
}

// Set gives the row at an offset its encoded values. Offsets must ascend.
func (f *Filler) Set(offset int64, row []byte) error {
	if f.next < offset {
		if err := f.keepUntil(offset); err != nil {
			return err
		}
	}
	if f.recent = append(f.recent, uint32(offset)); len(f.recent) == recentRows {
		f.set.AddMany(f.recent)
		f.recent = f.recent[:0]
	}
	if err := f.builder.Append(row); err != nil {
		return err
	}
	return f.advance()
}

func (f *Filler) advance() error {
	if f.next++; f.builder.Size() < batchBytes {
		return nil
	}
	return f.builder.Flush(f.write)
}

func (f *Filler) keepUntil(offset int64) (err error) {
	for f.next < offset && err == nil {
		if f.old == nil {
			f.builder.AppendNull()
		} else if err := f.keepOld(); err != nil {
			return err
		}
		err = f.advance()
	}
	return err
}

func (f *Filler) keepOld() (err error) {
	for f.next >= f.upTo {
		if !f.old.Next() {
			return cmp.Or(f.old.Err(), io.ErrUnexpectedEOF)
		}
		batch := f.old.RecordBatch()
		f.batchStart, f.upTo = f.upTo, f.upTo+batch.NumRows()
		if f.batch, err = rowcodec.NewEncoder(batch.Columns(), f.oldFields); err != nil {
			return err
		}
	}
	f.row = f.batch.Append(f.row[:0], int(f.next-f.batchStart))
	return cmp.Or(f.batch.Err(), f.builder.Append(f.row))
}

// Finish fills the rest of the stretch, after which the writer can be closed.
func (f *Filler) Finish() error {
	if err := f.keepUntil(f.end); err != nil {
		return err
	}
	return f.builder.Flush(f.write)
}

// Rows returns the offsets that were set.
func (f *Filler) Rows() *roaring.Bitmap {
	f.set.AddMany(f.recent)
	f.set.RunOptimize()
	return f.set.Clone()
}

// Release frees what the filler reads from.
func (f *Filler) Release() {
	if f.old != nil {
		f.old.Release()
	}
}
