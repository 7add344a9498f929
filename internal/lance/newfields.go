package lance

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/writer"
)

// NewFields numbers columns from firstID on, for a table of the given file
// version. Every field that enters a table comes from here, and is one that both
// stock Lance and this module can read and write.
func NewFields(columns *arrow.Schema, firstID int32, version lancefile.Version) (*schema.Schema, error) {
	s, err := schema.FromArrow(columns, firstID)
	if err == nil {
		err = s.CheckNew()
	}
	if err == nil {
		_, err = writer.New(io.Discard, s, version, writer.Options{})
	}
	return s, err
}
