package writer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

var (
	le        = binary.LittleEndian
	stableMsg = proto.MarshalOptions{Deterministic: true}
)

// Piece describes a run of pages without a tail.
type Piece struct {
	Rows int64 `json:"rows"`
	Size int64 `json:"size"`
	// Columns describes each column's pages, as if the piece began a file.
	Columns [][]byte `json:"columns"`
}

// PieceOf describes the start of another file as a piece. Its pages end at the given offset.
func PieceOf(columns []*filepb.Column, rows, end int64) (Piece, error) {
	piece := Piece{Rows: rows, Size: (end + bufferAlign - 1) / bufferAlign * bufferAlign}
	for _, c := range columns {
		pages, err := proto.Marshal(&filepb.Column{Pages: c.Pages})
		if err != nil {
			return Piece{}, err
		}
		piece.Columns = append(piece.Columns, pages)
	}
	return piece, nil
}

// Tail returns the bytes that make one file of the pieces, when it follows them
// in the given order. They must have been written with this schema and version.
// The metadata is added to the schema's, and the global buffers count from 1.
func Tail(s *schema.Schema, version lancefile.Version, pieces []Piece, metadata map[string]string, globalBuffers [][]byte) ([]byte, error) {
	columns, err := planColumns(s, version)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	out := sink{w: bufio.NewWriter(&buf)}
	t := tail{s, version, columns, 0, metadata, globalBuffers}
	for i, piece := range pieces {
		if err := t.addPiece(piece, out.size); err != nil {
			return nil, fmt.Errorf("piece %d: %w", i, err)
		}
		out.size += piece.Size
	}
	err = t.writeTo(&out)
	return buf.Bytes(), err
}

// tail is all of a file that follows the pages:
//
//	global buffers, the first of which holds the schema and the row count
//	each column's description
//	u64 offset and u64 size of each description, then of each global buffer
//	u64 offsets of the first description and of those two tables
//	u32 number of global buffers, u32 number of columns
//	u16 major and u16 minor version, "LANC"
type tail struct {
	schema   *schema.Schema
	version  lancefile.Version
	columns  []*column
	rows     int64
	metadata map[string]string
	globals  [][]byte
}

func (t *tail) addPiece(piece Piece, offset int64) error {
	if len(piece.Columns) != len(t.columns) {
		return fmt.Errorf("it has %d columns, and the schema needs %d", len(piece.Columns), len(t.columns))
	}
	if piece.Rows < 0 || piece.Size < 0 || piece.Size%bufferAlign != 0 {
		return fmt.Errorf("no piece has %d rows in %d bytes", piece.Rows, piece.Size)
	}
	for i, c := range t.columns {
		var described filepb.Column
		if err := proto.Unmarshal(piece.Columns[i], &described); err != nil {
			return err
		}
		for _, p := range described.Pages {
			p.Priority += uint64(t.rows)
			for b := range p.BufferOffsets {
				p.BufferOffsets[b] += uint64(offset)
			}
		}
		c.pages = append(c.pages, described.Pages...)
	}
	t.rows += piece.Rows
	return nil
}

func (t *tail) writeTo(out *sink) error {
	descriptor, err := stableMsg.Marshal(&filepb.Descriptor{
		Schema: withMetadata(t.schema, t.metadata).Proto(), Rows: uint64(t.rows),
	})
	if err != nil {
		return err
	}
	var globalTable, columnTable []byte
	for _, buffer := range append([][]byte{descriptor}, t.globals...) {
		globalTable = le.AppendUint64(le.AppendUint64(globalTable, out.writeAligned(buffer)), uint64(len(buffer)))
	}
	footer := le.AppendUint64(nil, uint64(out.size))
	for _, c := range t.columns {
		described, err := c.describe()
		if err != nil {
			return err
		}
		columnTable = le.AppendUint64(le.AppendUint64(columnTable, out.write(described)), uint64(len(described)))
	}
	footer = le.AppendUint64(footer, out.write(columnTable))
	footer = le.AppendUint64(footer, out.write(globalTable))
	footer = le.AppendUint32(le.AppendUint32(footer, uint32(1+len(t.globals))), uint32(len(t.columns)))
	major, minor := t.version.ManifestNumbers()
	if t.version == lancefile.V20 {
		major, minor = 0, 3
	}
	out.write(append(le.AppendUint16(le.AppendUint16(footer, uint16(major)), uint16(minor)), "LANC"...))
	return out.flush()
}

func (c *column) describe() ([]byte, error) {
	described := &enc20pb.Column{Kind: &enc20pb.Column_Values{Values: &enc20pb.Marker{}}}
	if c.shape.blobs && c.unnested {
		described = &enc20pb.Column{Kind: &enc20pb.Column_Blob_{Blob: &enc20pb.Column_Blob{Inner: described}}}
	}
	encoding, err := encodingRef(described)
	if err != nil {
		return nil, err
	}
	pages := c.pages
	if c.shape.kind == structs && len(pages) > 1 {
		// Lance wants the rows of a 2.0 struct counted in one page.
		for _, p := range pages[1:] {
			pages[0].Rows += p.Rows
		}
		pages = pages[:1]
	}
	return stableMsg.Marshal(&filepb.Column{Encoding: encoding, Pages: pages})
}

// encodingRef wraps the description of a page or column under Lance's name for it.
func encodingRef(m proto.Message) (*filepb.EncodingRef, error) {
	url := "/lance.encodings.ColumnEncoding"
	switch m.(type) {
	case *enc20pb.Array:
		url = "/lance.encodings.ArrayEncoding"
	case *enc21pb.Layout:
		url = "/lance.encodings21.PageLayout"
	}
	value, err := stableMsg.Marshal(m)
	if err != nil {
		return nil, err
	}
	typed, err := stableMsg.Marshal(&filepb.Typed{Url: url, Value: value})
	return &filepb.EncodingRef{Place: &filepb.EncodingRef_Inline_{Inline: &filepb.EncodingRef_Inline{Typed: typed}}}, err
}
