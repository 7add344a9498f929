package indexkind

import (
	"context"
	"io"
	"path"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

// maxPagesMemory is the most that a file's unfinished pages hold.
const maxPagesMemory = 128 << 20

// FileWriter writes the rows of a Lance file.
type FileWriter struct {
	*writer.Writer
	schema *arrow.Schema
}

// WriteColumns writes one batch, and releases the arrays.
func (w FileWriter) WriteColumns(columns ...arrow.Array) error {
	batch := array.NewRecordBatch(w.schema, columns, int64(columns[0].Len()))
	defer batch.Release()
	for _, column := range columns {
		column.Release()
	}
	return w.Write(batch)
}

func (e Env) fill(out io.Writer, fields *arrow.Schema, fill func(FileWriter) error) (*writer.Writer, error) {
	layout, err := schema.FromArrow(fields, 0)
	if err != nil {
		return nil, err
	}
	w, err := writer.New(out, layout, e.FileVersion, writer.Options{Memory: int(min(e.Memory/4, maxPagesMemory))})
	if err != nil {
		return nil, err
	}
	return w, fill(FileWriter{w, fields})
}

// WriteFile writes one of a segment's files.
func (e Env) WriteFile(ctx context.Context, place store.Path, fields *arrow.Schema, fill func(FileWriter) error) (lance.IndexFile, error) {
	out, err := place.Create(ctx, store.Durable)
	if err != nil {
		return lance.IndexFile{}, err
	}
	defer out.Abort()
	w, err := e.fill(out, fields, fill)
	if err != nil {
		return lance.IndexFile{}, err
	}
	summary, err := w.Close()
	if err != nil {
		return lance.IndexFile{}, err
	}
	return lance.IndexFile{Name: place.Base(), Size: summary.Size}, out.Commit()
}

// WriteScratch writes a Lance file in the work folder, for [Env.OpenScratch].
func (e Env) WriteScratch(ctx context.Context, fields *arrow.Schema, fill func(FileWriter) error) (scratch.File, error) {
	return e.writeTemporary(ctx, nil, "lance", fields, fill, func(w *writer.Writer) error {
		_, err := w.Close()
		return err
	})
}

// OpenScratch opens a file that [Env.WriteScratch] wrote.
func (e Env) OpenScratch(ctx context.Context, f scratch.File) (*reader.File, error) {
	return reader.Open(ctx, e.Work.Locate(f), reader.Options{Size: f.Size})
}

// Piece is a stretch of the pages of a Lance file.
type Piece struct {
	File  scratch.File `json:"file"`
	Pages writer.Piece `json:"pages"`
}

const pieceExtension = "piece"

// PieceFile returns the file that [Env.WritePiece] added to a part, if any.
func (p Part) PieceFile() (scratch.File, bool) {
	for _, file := range p.Files {
		if path.Ext(file.Name) == "."+pieceExtension {
			return file, true
		}
	}
	return scratch.File{}, false
}

// WritePiece writes rows that [Env.JoinPieces] will make part of a file. Nothing else may read them.
func (e Env) WritePiece(ctx context.Context, fields *arrow.Schema, fill func(FileWriter) error) (piece Piece, err error) {
	piece.File, err = e.writeTemporary(ctx, e.Slot, pieceExtension, fields, fill, func(w *writer.Writer) (err error) {
		piece.Pages, err = w.ClosePiece()
		return err
	})
	return piece, err
}

func (e Env) writeTemporary(
	ctx context.Context, slot *store.Slot, extension string, fields *arrow.Schema, fill func(FileWriter) error, finish func(*writer.Writer) error,
) (scratch.File, error) {
	out, err := e.Work.CreateIn(ctx, slot, extension)
	if err != nil {
		return scratch.File{}, err
	}
	defer out.Abort()
	w, err := e.fill(out, fields, fill)
	if err != nil {
		return scratch.File{}, err
	}
	if err := finish(w); err != nil {
		return scratch.File{}, err
	}
	return out.Commit()
}

// JoinPieces makes one of a segment's files from pieces, without decoding them.
// The first of globalBuffers gets the number 1.
func (e Env) JoinPieces(
	ctx context.Context, place store.Path, fields *arrow.Schema, pieces []Piece, metadata map[string]string, globalBuffers ...[]byte,
) (lance.IndexFile, error) {
	file := lance.IndexFile{Name: place.Base()}
	layout, err := schema.FromArrow(fields, 0)
	if err != nil {
		return file, err
	}
	pages, sources := make([]writer.Piece, len(pieces)), make([]store.Source, len(pieces))
	for i, piece := range pieces {
		pages[i], sources[i] = piece.Pages, e.Work.Source(piece.File)
		file.Size += piece.File.Size
	}
	tail, err := writer.Tail(layout, e.FileVersion, pages, metadata, globalBuffers)
	if err != nil {
		return file, err
	}
	file.Size += int64(len(tail))
	return file, e.IncrementalConcat.Concat(ctx, place, sources, tail)
}
