package lance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// The columns that every table has besides its own. Both are uint64.
const (
	RowID      = "_rowid"
	RowAddress = "_rowaddr"
)

// The versions that created and last updated each row of a table with stable row ids. Both are uint64.
const (
	RowCreatedAt = "_row_created_at_version"
	RowUpdatedAt = "_row_last_updated_at_version"
)

// IsRowVersion reports whether a name is [RowCreatedAt] or [RowUpdatedAt].
func IsRowVersion(name string) bool { return name == RowCreatedAt || name == RowUpdatedAt }

// isSystemColumn reports whether a name is that of a row's id, address or version.
func (t *Table) isSystemColumn(name string) bool {
	return (name == RowID || name == RowAddress || IsRowVersion(name)) && childNamed(t.schema.Fields, name) == nil
}

// Column is a column, or a field nested in one.
type Column struct {
	// ID stays the same when the column is renamed.
	ID int32
	// Path is a spelling that [Table.Column] accepts.
	Path  string
	Field arrow.Field
	// Blob says that a scan gives descriptors, not the values.
	Blob bool
}

// Column finds a column by its name as it stands, or a nested field by a path
// such as address.city. In a path, a name with a dot goes between backquotes.
func (t *Table) Column(path string) (Column, error) {
	p, err := t.resolve(path)
	if err != nil {
		return Column{}, err
	}
	return t.column(p), nil
}

// ColumnByID finds a column or nested field by its id.
func (t *Table) ColumnByID(id int32) (Column, bool) {
	p, ok := t.fields[id]
	if !ok {
		return Column{}, false
	}
	return t.column(p), true
}

func (t *Table) checkFieldIDs(ids []int32) error {
	for _, id := range ids {
		if t.fields[id] == nil {
			return fmt.Errorf("the table has no field with id %d", id)
		}
	}
	return nil
}

func (t *Table) column(p fieldPath) Column {
	path := p.String()
	if len(p) > 1 && childNamed(t.schema.Fields, path) != nil {
		// The plain spelling is the name of another column.
		path = quote(p[0].Name) + "." + p[1:].String()
	}
	return Column{ID: p.leaf().ID, Path: path, Field: p.leaf().Arrow(), Blob: slices.ContainsFunc(p, (*schema.Field).MarkedBlob)}
}

// fieldPath leads from a top-level column down to a field.
type fieldPath []*schema.Field

func (p fieldPath) leaf() *schema.Field { return p[len(p)-1] }

func (p fieldPath) String() string {
	names := make([]string, len(p))
	for i, f := range p {
		if names[i] = f.Name; f.Name == "" || strings.ContainsAny(f.Name, ".`") {
			names[i] = quote(f.Name)
		}
	}
	return strings.Join(names, ".")
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (t *Table) indexFields(parent fieldPath, fields []*schema.Field) {
	for _, f := range fields {
		path := append(slices.Clip(parent), f)
		t.fields[f.ID] = path
		t.indexFields(path, f.Children)
	}
}

func childNamed(fields []*schema.Field, name string) *schema.Field {
	if i := slices.IndexFunc(fields, func(f *schema.Field) bool { return f.Name == name }); i >= 0 {
		return fields[i]
	}
	return nil
}

func (t *Table) resolve(path string) (fieldPath, error) {
	found := t.walk([]string{path})
	if found == nil {
		found = t.walk(dotted.Split(path))
	}
	if found == nil {
		var known []string
		for f := range t.schema.All() {
			known = append(known, t.fields[f.ID].String())
		}
		return nil, fmt.Errorf("table %s has no column %q; %s", t.root, path, suggest.Hint(path, known))
	}
	return found, found.leaf().Check()
}

func (t *Table) walk(names []string) fieldPath {
	var path fieldPath
	fields := t.schema.Fields
	for _, name := range names {
		f := childNamed(fields, name)
		if f == nil {
			return nil
		}
		path, fields = append(path, f), f.Children
	}
	return path
}
