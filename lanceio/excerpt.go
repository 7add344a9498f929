package lanceio

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// Excerpt is all that it takes to read some fragments and columns of one
// version, without its manifest. It holds no secret. It is a plain value, which
// can be marshalled as JSON, in binary, or field by field.
type Excerpt struct {
	// Format is the version of this description.
	Format         int               `json:"format"`
	URI            string            `json:"uri"`
	StorageOptions map[string]string `json:"storage_options,omitempty"`
	Version        uint64            `json:"version"`
	// Manifest is opaque.
	Manifest []byte `json:"manifest"`
}

// Excerpt cuts the table down to the given fragments and columns. No columns
// means all of them, and a nested field brings its whole column. Row ids and
// addresses can always be read, so name [RowID] to keep nothing else.
func (t *Table) Excerpt(fragmentIDs []uint32, columns []string) (Excerpt, error) {
	excerpt, err := t.inner().Excerpt(fragmentIDs, columns)
	return Excerpt(excerpt), err
}

// Open returns a read-only table with just the excerpt's fragments and columns,
// and no indexes. It does no I/O. Storage options are added to the excerpt's own.
func (e Excerpt) Open(ctx context.Context, options ...Option) (*Table, error) {
	return public(lance.Excerpt(e).Open(ctx, innerOptions(options)...))
}

// MarshalBinary returns a more compact form than JSON.
func (e Excerpt) MarshalBinary() ([]byte, error) { return lance.Excerpt(e).MarshalBinary() }

// UnmarshalBinary undoes [Excerpt.MarshalBinary].
func (e *Excerpt) UnmarshalBinary(data []byte) error {
	return (*lance.Excerpt)(e).UnmarshalBinary(data)
}
