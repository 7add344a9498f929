package lance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// excerptFormat rises whenever older code could misread a newer excerpt.
const excerptFormat = 1

// Excerpt is all that it takes to read some fragments and columns of one
// version, without its manifest. It holds no secret. It is a plain value, which
// can be marshalled as JSON, in binary, or field by field.
type Excerpt struct {
	Format         int               `json:"format"`
	URI            string            `json:"uri"`
	StorageOptions map[string]string `json:"storage_options,omitempty"`
	Version        uint64            `json:"version"`
	// Manifest is opaque.
	Manifest []byte `json:"manifest"`
}

// Excerpt cuts the table down to the given fragments and columns. No columns
// means all of them, and a nested field brings its whole column. Row ids and
// addresses can always be read, so name [RowID] to keep nothing else. Row versions
// are kept only if they are named.
func (t *Table) Excerpt(fragmentIDs []uint32, columns []string) (Excerpt, error) {
	return t.excerpt(fragmentIDs, columns, trimFragment)
}

// WholeExcerpt has all columns, and the fragments just as the manifest has them.
func (t *Table) WholeExcerpt(fragmentIDs []uint32) (Excerpt, error) {
	return t.excerpt(fragmentIDs, nil, func(f *tablepb.Fragment, _ map[int32]bool) *tablepb.Fragment { return f })
}

func (t *Table) excerpt(fragmentIDs []uint32, columns []string, trim func(*tablepb.Fragment, map[int32]bool) *tablepb.Fragment) (Excerpt, error) {
	kept, err := t.keptColumns(columns)
	if err != nil {
		return Excerpt{}, err
	}
	m := &tablepb.Manifest{
		Version: t.Version(), Fields: kept.Proto().Fields, Bases: t.manifest.Bases, ReaderFlags: t.manifest.ReaderFlags,
		FileFormat: &tablepb.FileFormat{Version: t.FileVersion()},
	}
	fieldIDs := map[int32]bool{rowIDField: true}
	if slices.ContainsFunc(columns, IsRowVersion) {
		fieldIDs[createdAtField], fieldIDs[updatedAtField] = true, true
	}
	for _, f := range m.Fields {
		fieldIDs[f.Id] = true
	}
	ids := roaring.New()
	for _, id := range fragmentIDs {
		f, err := t.fragment(id)
		if err != nil {
			return Excerpt{}, err
		}
		if ids.CheckedAdd(id) {
			m.Fragments = append(m.Fragments, trim(f, fieldIDs))
		}
	}
	file := manifest.File{Manifest: m}
	if file.Indexes, err = t.trimReuseIndex(ids); err != nil {
		return Excerpt{}, err
	}
	return t.excerptOf(file)
}

func (t *Table) excerptOf(file manifest.File) (Excerpt, error) {
	data, err := file.Encode()
	return Excerpt{Format: excerptFormat, URI: t.URI(), StorageOptions: t.StorageOptions(), Version: t.Version(), Manifest: data}, err
}

func (t *Table) keptColumns(columns []string) (*schema.Schema, error) {
	if len(columns) == 0 {
		return t.schema, nil
	}
	kept := &schema.Schema{}
	for _, name := range columns {
		if name == RowID || name == RowAddress || t.isSystemColumn(name) {
			continue
		}
		path, err := t.resolve(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(kept.Fields, path[0]) {
			kept.Fields = append(kept.Fields, path[0])
		}
	}
	return kept, nil
}

func trimFragment(f *tablepb.Fragment, fieldIDs map[int32]bool) *tablepb.Fragment {
	trimmed := &tablepb.Fragment{Id: f.Id, PhysicalRows: f.PhysicalRows, Deletions: f.Deletions, RowIds: f.RowIds}
	if fieldIDs[createdAtField] {
		trimmed.CreatedAt, trimmed.UpdatedAt = f.CreatedAt, f.UpdatedAt
		trimmed.ProtoReflect().SetUnknown(f.ProtoReflect().GetUnknown()) // may be versions in a form that must be refused
	}
	for i, file := range f.Files {
		// Fingerprints may need the first file.
		if i == 0 || slices.ContainsFunc(file.FieldIds, func(id int32) bool { return fieldIDs[id] }) {
			trimmed.Files = append(trimmed.Files, trimFile(file, fieldIDs))
		}
	}
	return trimmed
}

func trimFile(file *tablepb.DataFile, fieldIDs map[int32]bool) *tablepb.DataFile {
	if len(file.Columns) != len(file.FieldIds) {
		return file
	}
	trimmed := &tablepb.DataFile{Path: file.Path, Major: file.Major, Minor: file.Minor, Size: file.Size, BaseId: file.BaseId}
	for i, id := range file.FieldIds {
		if fieldIDs[id] {
			trimmed.FieldIds, trimmed.Columns = append(trimmed.FieldIds, id), append(trimmed.Columns, file.Columns[i])
		}
	}
	return trimmed
}

// Open returns a read-only table with just the excerpt's fragments and columns,
// and no indexes. It does no I/O. Storage options are added to the excerpt's own.
func (e Excerpt) Open(_ context.Context, options ...Option) (*Table, error) {
	if err := e.checkFormat(); err != nil {
		return nil, err
	}
	s := newSettings(append([]Option{WithStorageOptions(e.StorageOptions)}, options...))
	root, err := store.Parse(e.URI, s.storage)
	if err != nil {
		return nil, err
	}
	t, err := e.decode(place{root, s})
	if err != nil {
		return nil, fmt.Errorf("the excerpt of table %s is damaged: %w", root, err)
	}
	return t, nil
}

func (e Excerpt) decode(p place) (*Table, error) {
	file, err := manifest.Decode(e.Manifest)
	if err != nil {
		return nil, err
	}
	if file.Manifest.Version != e.Version {
		return nil, errors.New("it names two versions")
	}
	t, err := p.newTable(file)
	if err != nil {
		return nil, err
	}
	t.isExcerpt = true
	return t, t.checkCounts()
}

func (e Excerpt) checkFormat() error {
	if e.Format != excerptFormat {
		return fmt.Errorf("the excerpt has format %d, and this release reads format %d", e.Format, excerptFormat)
	}
	return nil
}

// MarshalBinary returns the fields but the manifest as a line of JSON, and
// then the manifest as it is.
func (e Excerpt) MarshalBinary() ([]byte, error) {
	body := e.Manifest
	e.Manifest = nil
	head, err := json.Marshal(e)
	return slices.Concat(head, []byte{'\n'}, body), err
}

// UnmarshalBinary undoes [Excerpt.MarshalBinary].
func (e *Excerpt) UnmarshalBinary(data []byte) error {
	head, body, _ := bytes.Cut(data, []byte{'\n'})
	*e = Excerpt{}
	if err := json.Unmarshal(head, e); err != nil {
		return fmt.Errorf("not an excerpt: %w", err)
	}
	e.Manifest = bytes.Clone(body)
	return e.checkFormat()
}
