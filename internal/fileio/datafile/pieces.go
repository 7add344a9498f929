package datafile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Spooled reports whether a file's pages must all come from one writer: a blob's position
// counts from the start of its file, and small keys allow one page (see [writer.KeyCapacity]).
// The pieces are then Arrow streams, and [Layout.Join] encodes them.
func (l Layout) Spooled() bool {
	for f := range l.Schema.All() {
		if d, ok := f.Type.(*arrow.DictionaryType); ok {
			if _, few := writer.KeyCapacity(d.IndexType); few {
				return true
			}
		} else if f.MarkedBlob() {
			return true
		}
	}
	return false
}

// PieceWriter takes what a [Writer] does.
type PieceWriter interface {
	Write(arrow.RecordBatch) error
	ClosePiece() (writer.Piece, error)
}

// NewPieceWriter starts a piece for [Layout.Join].
func (l Layout) NewPieceWriter(out io.Writer, memory int64) (PieceWriter, error) {
	if l.Spooled() {
		return &spool{out: out}, nil
	}
	return l.NewWriter(out, memory)
}

// spool begins another stream whenever the batches' schema changes in its details.
type spool struct {
	out    io.Writer
	stream *ipc.Writer
	schema *arrow.Schema
	piece  writer.Piece
}

type counted struct {
	io.Writer
	bytes *int64
}

func (c counted) Write(data []byte) (int, error) {
	*c.bytes += int64(len(data))
	return c.Writer.Write(data)
}

// Counting adds to bytes all that is written to out.
func Counting(out io.Writer, bytes *int64) io.Writer { return counted{out, bytes} }

func (s *spool) Write(batch arrow.RecordBatch) error {
	if s.stream == nil || !s.schema.Equal(batch.Schema()) {
		if _, err := s.ClosePiece(); err != nil {
			return err
		}
		s.schema, s.stream = batch.Schema(), ipc.NewWriter(Counting(s.out, &s.piece.Size), ipc.WithSchema(batch.Schema()))
	}
	s.piece.Rows += batch.NumRows()
	return s.stream.Write(batch)
}

func (s *spool) ClosePiece() (_ writer.Piece, err error) {
	if s.stream != nil {
		err = s.stream.Close()
	}
	return s.piece, err
}

// Join makes a data file of pieces, whose bytes are in sources, and returns its size.
func (l Layout) Join(ctx context.Context, place store.Path, pieces []writer.Piece, sources []store.Source, memory int64) (size int64, _ error) {
	var rows int64
	for _, piece := range pieces {
		rows, size = rows+piece.Rows, size+piece.Size
	}
	if !l.Spooled() {
		tail, err := writer.Tail(l.Schema, l.Version, pieces, nil, nil)
		if err != nil {
			return 0, err
		}
		return size + int64(len(tail)), place.Concat(ctx, sources, tail)
	}
	out, err := place.Create(ctx, store.Durable)
	if err != nil {
		return 0, err
	}
	defer out.Abort()
	w, err := l.NewWriter(out, memory)
	for i := 0; err == nil && i < len(sources); i++ {
		err = replay(ctx, sources[i], w)
	}
	if err != nil {
		return 0, err
	}
	written, err := w.Close()
	if err != nil {
		return 0, err
	} else if written.Rows != rows {
		return 0, fmt.Errorf("%d rows were spooled, and %d were read back", rows, written.Rows)
	}
	return written.Size, out.Commit()
}

// readerAt binds a file to a context.
type readerAt func([]byte, int64) error

func (read readerAt) ReadAt(buf []byte, offset int64) (int, error) {
	if err := read(buf, offset); err != nil {
		return 0, err
	}
	return len(buf), nil
}

func replay(ctx context.Context, source store.Source, w *Writer) error {
	file, err := source.Path.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	read := readerAt(func(buf []byte, offset int64) error { return file.ReadAt(ctx, buf, offset) })
	in := bufio.NewReaderSize(io.NewSectionReader(read, 0, source.Size), int(min(source.Size, 8<<20)))
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		stream, err := ipc.NewReader(in)
		if err != nil {
			return err
		}
		for err == nil && stream.Next() {
			err = w.Write(stream.RecordBatch())
		}
		if err = errors.Join(err, stream.Err()); err != nil {
			return err
		}
		stream.Release()
	}
}
