package lance

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// WithNullColumns returns t as it would be with more columns, for which no fragment has a file.
func (t *Table) WithNullColumns(fields []*filepb.Field) (*Table, error) {
	if len(fields) == 0 {
		return t, nil
	}
	m := proto.CloneOf(t.manifest)
	m.Fields = append(m.Fields, fields...)
	return t.newTable(&manifest.File{Manifest: m, Indexes: t.segments})
}

// NewFields numbers columns from firstID on, for a table of the given file
// version. Every field that enters a table comes from here, and is one that both
// stock Lance and this module can read and write.
func NewFields(columns *arrow.Schema, firstID int32, version lancefile.Version) (*schema.Schema, error) {
	s, err := schema.FromArrow(columns, firstID)
	if err == nil {
		err = s.CheckNew()
	}
	if err == nil {
		_, err = writer.New(io.Discard, s, version, writer.Options{Descriptors: true})
	}
	return s, err
}
