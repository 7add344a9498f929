// Package writer writes Lance files of versions 2.0, 2.1 and 2.2.
//
// A file is its pages' buffers, followed by a tail that describes them. Each
// column copies rows out of the batches until it has enough for a page, and then
// picks an encoding from a sample of that page.
//
// Since only the tail holds offsets, workers can each write a [Piece] of pages,
// and one [Tail] makes the pieces, laid end to end, an ordinary file.
package writer

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

const (
	defaultPageSize = 8 << 20
	defaultMemory   = 128 << 20
	// maxRowSize keeps the offsets within a page inside 32 bits, even where
	// compression doubles a value.
	maxRowSize     = 1 << 30
	bufferAlign    = 64
	pieceAlignment = 4096
)

var errClosed = errors.New("the file is already closed")

// Options tunes a [Writer]. The zero value is a good choice.
type Options struct {
	// PageSize is how many bytes a column gathers before it encodes them: 8 MiB
	// by default, and 256 MiB at most.
	PageSize int
	// Memory caps the sum of the page sizes of all columns, 128 MiB by default.
	Memory int
	// Descriptors allows blob columns. The batches then say where each blob is, as a
	// scan does, and [Writer.WriteBlob] stores those that lie in this file.
	Descriptors bool
}

// Writer writes one file or piece. It is not safe for concurrent use, and after
// an error every call fails.
type Writer struct {
	schema   *schema.Schema
	version  lancefile.Version
	columns  []*column
	pageSize int
	metadata map[string]string
	globals  [][]byte

	longConstants bool

	out     sink
	scratch *scratch
	checked *arrow.Schema
	rows    int64
	err     error
}

// Summary describes a finished file.
type Summary struct {
	Rows, Size int64
	// FieldIDs has the field that each column holds.
	FieldIDs []int32
}

// New starts a file. It refuses a schema that the version cannot hold.
func New(w io.Writer, s *schema.Schema, version lancefile.Version, options Options) (*Writer, error) {
	columns, err := planColumns(s, version)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		if c.path[len(c.path)-1].field.MarkedBlob() && !options.Descriptors {
			return nil, fmt.Errorf("column %q: blob columns cannot be written", c.name)
		}
		c.staged = newStage(c.shape)
	}
	share := cmp.Or(options.Memory, defaultMemory) / len(columns)
	return &Writer{
		schema: s, version: version, columns: columns,
		pageSize: max(1, min(cmp.Or(options.PageSize, defaultPageSize), share, maxRowSize/4)),
		metadata: map[string]string{},
		out:      sink{w: bufio.NewWriterSize(w, 32<<10)},
		scratch:  scratches.Get().(*scratch),
	}, nil
}

// Write appends rows. It keeps no reference to the batch's buffers.
func (w *Writer) Write(batch arrow.RecordBatch) error {
	if w.err == nil {
		w.err = w.write(batch)
	}
	return w.err
}

func (w *Writer) write(batch arrow.RecordBatch) error {
	if batch.Schema() != w.checked {
		if err := checkBatch(w.schema, batch.Schema()); err != nil {
			return err
		}
		w.checked = batch.Schema()
	}
	for _, c := range w.columns {
		if err := w.writeColumn(c, batch.Column(c.top).Data(), int(batch.NumRows())); err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
	}
	w.rows += batch.NumRows()
	return nil
}

// writeColumn takes the rows in slices, so that a large batch makes many pages.
func (w *Writer) writeColumn(c *column, data arrow.ArrayData, rows int) error {
	s, pageSize := newShredder(c, data), w.pageSize
	if c.shape.keys != nil {
		if _, few := KeyCapacity(c.shape.keys); few {
			pageSize = maxRowSize / 4
		}
	}
	for start, n := 0, rows; start < rows; start, n = start+n, 2*n {
		n = min(n, rows-start)
		room := max(pageSize-c.staged.size(), pageSize/16)
		weight := s.weigh(start, start+n)
		for ; weight > room && n > 1; weight = s.weigh(start, start+n) {
			n = max(1, min(n-1, int(float64(n)*float64(room)/float64(weight))))
		}
		if weight > maxRowSize {
			return fmt.Errorf("a row has about %d bytes, and the limit is %d", weight, maxRowSize)
		}
		if err := s.shred(0, start, start+n, c.maxRep()); err != nil {
			return err
		}
		if c.staged.rows += n; c.staged.size() >= pageSize {
			s.numbers = s.numbers[:0]
			if err := w.flush(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush writes what c has gathered.
func (w *Writer) flush(c *column) error {
	defer c.staged.reset()
	if c.staged.rows == 0 {
		return nil
	}
	if w.version != lancefile.V20 {
		c.staged.compactLevels(c.path)
	}
	return w.writePages(c, c.staged.page)
}

// writePages writes p as one page if the format allows, and otherwise in halves.
func (w *Writer) writePages(c *column, p page) error {
	e := encoder{column: c, scratch: w.scratch, version: w.version, longConstants: w.longConstants}
	encoded, err := e.encode(p)
	if errors.Is(err, errPageTooLarge) && p.rows > 1 {
		first, second := p.halve(c.maxRep())
		if err := w.writePages(c, first); err != nil {
			return err
		}
		return w.writePages(c, second)
	}
	if err != nil {
		return err
	}
	described := &filepb.Page{Rows: uint64(encoded.rows), Priority: uint64(c.rows)}
	if described.Encoding, err = encodingRef(encoded.encoding); err != nil {
		return err
	}
	for _, buffer := range encoded.buffers {
		described.BufferOffsets = append(described.BufferOffsets, w.out.writeAligned(buffer))
		described.BufferSizes = append(described.BufferSizes, uint64(len(buffer)))
	}
	c.pages = append(c.pages, described)
	if c.rows += int64(p.rows); p.keys != nil && (w.version == lancefile.V20 || !p.allNull()) {
		c.dictionaryItems += e.interner.items.n
	}
	return w.out.err
}

// WriteBlob has fill write one blob's bytes, and returns their position. That counts
// from the start of the piece, so a piece with blobs must be the first of its file.
func (w *Writer) WriteBlob(fill func(io.Writer) error) (position uint64, _ error) {
	w.out.align(bufferAlign)
	position = uint64(w.out.size)
	return position, cmp.Or(fill(&w.out), w.out.err)
}

// AddGlobalBuffer stores data outside the columns, and returns its index. The
// first is 1. The caller must leave data as it is until Close.
func (w *Writer) AddGlobalBuffer(data []byte) (index int) {
	w.globals = append(w.globals, data)
	return len(w.globals)
}

// AllowLongConstants stores a string of any length as a constant page, where a page has no other
// value and the version allows. Lance keeps those with a file's metadata, and so reads them once.
func (w *Writer) AllowLongConstants() { w.longConstants = true }

// SetMetadata adds an entry to the schema's metadata, or replaces one.
func (w *Writer) SetMetadata(key, value string) { w.metadata[key] = value }

// Close finishes the file. It does not close the underlying writer.
func (w *Writer) Close() (Summary, error) {
	if err := w.finishPages(); err != nil {
		return Summary{}, err
	}
	t := tail{w.schema, w.version, w.columns, w.rows, w.metadata, w.globals}
	if err := t.writeTo(&w.out); err != nil {
		return Summary{}, err
	}
	return Summary{Rows: w.rows, Size: w.out.size, FieldIDs: w.schema.StoredIDs(w.version)}, nil
}

// ClosePiece finishes the pages and writes no tail. Metadata and global buffers
// are no part of a piece: give them to [Tail].
func (w *Writer) ClosePiece() (Piece, error) {
	if len(w.metadata)+len(w.globals) > 0 {
		return Piece{}, errors.New("a piece cannot hold metadata or global buffers")
	}
	if err := w.finishPages(); err != nil {
		return Piece{}, err
	}
	w.out.align(pieceAlignment)
	piece := Piece{Rows: w.rows, Size: w.out.size}
	for _, c := range w.columns {
		pages, err := proto.Marshal(&filepb.Column{Pages: c.pages})
		if err != nil {
			return Piece{}, err
		}
		piece.Columns = append(piece.Columns, pages)
	}
	return piece, w.out.flush()
}

func (w *Writer) finishPages() error {
	if w.err != nil {
		return w.err
	}
	w.err = errClosed
	for _, c := range w.columns {
		if err := w.flush(c); err != nil {
			return fmt.Errorf("column %q: %w", c.name, err)
		}
		stages.Put(c.staged)
	}
	scratches.Put(w.scratch)
	return nil
}

// withMetadata returns a copy of s that also has the given entries.
func withMetadata(s *schema.Schema, extra map[string]string) *schema.Schema {
	merged := map[string]string{}
	maps.Copy(merged, s.Metadata)
	maps.Copy(merged, extra)
	return &schema.Schema{Fields: s.Fields, Metadata: merged}
}

// sink counts what is written, and keeps the first error.
type sink struct {
	w    *bufio.Writer
	size int64
	err  error
}

var zeros [pieceAlignment]byte

// write returns the offset at which data starts.
func (s *sink) write(data []byte) uint64 {
	if s.err == nil {
		_, s.err = s.w.Write(data)
	}
	s.size += int64(len(data))
	return uint64(s.size) - uint64(len(data))
}

func (s *sink) Write(data []byte) (int, error) {
	s.write(data)
	return len(data), s.err
}

func (s *sink) align(to int64) { s.write(zeros[:-s.size&(to-1)]) }

func (s *sink) writeAligned(data []byte) uint64 {
	s.align(bufferAlign)
	return s.write(data)
}

func (s *sink) flush() error { return cmp.Or(s.err, s.w.Flush()) }
