// Package newcolumns holds what every way of merging columns shares: which input
// column becomes which field, and the writing of a fragment's values in order.
package newcolumns

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/failure"
	"github.com/lancebeam/lancebeam/internal/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lancefile"
	"github.com/lancebeam/lancebeam/internal/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lancefile/writer"
	"github.com/lancebeam/lancebeam/internal/manifest"
	"github.com/lancebeam/lancebeam/internal/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/rowcodec"
)

// Request is a merge as the user asked for it.
type Request struct {
	Table      *lance.Table
	On         string
	Update     bool
	Types      map[string]arrow.DataType
	MaxFieldID int32
}

// Plan is what a merge writes. It is a plain value.
type Plan struct {
	// On is the table's key, and RightOn the input's.
	On, RightOn string
	// Basis has the key's field id, if it is a column.
	Basis []int32
	// Key has the key's type, and Fields the columns to write.
	Key, Fields []*filepb.Field
	Update      bool
	MaxFieldID  int32
	Version     lancefile.Version
}

// Check refuses a table or a key that no input can be merged with.
func (r Request) Check() error {
	if r.On == "" {
		return failure.Usagef("a merge needs a key: %s, %s or a column", lance.RowAddress, lance.RowID)
	}
	if lancefile.Version(r.Table.FileVersion()) == lancefile.Legacy {
		return fmt.Errorf("table %s has legacy (0.1) files, which cannot be written: migrate it first, with "+
			`lance.write_dataset(lance.dataset(old).scanner().to_reader(), new, data_storage_version="stable")`, r.Table.URI())
	}
	_, err := r.key()
	return err
}

func (r Request) key() (lance.Column, error) {
	if r.On == lance.RowID || r.On == lance.RowAddress {
		return lance.Column{ID: -1, Path: r.On, Field: arrow.Field{Type: arrow.PrimitiveTypes.Uint64}}, nil
	}
	column, err := r.Table.Column(r.On)
	if d, ok := column.Field.Type.(*arrow.DictionaryType); ok {
		column.Field.Type = d.ValueType
	}
	return column, err
}

// KeyType returns the type of the table's key, once Check has passed.
func (r Request) KeyType() arrow.DataType {
	key, _ := r.key()
	return key.Field.Type
}

// TypeOf returns the type that a column must have, or nil if the input decides.
func (r Request) TypeOf(name string) arrow.DataType {
	if r.Update {
		if at, err := input.Find(input.Names(r.Table.Schema()), name); err == nil {
			return r.Table.Schema().Field(at).Type
		}
	}
	stated := slices.Collect(maps.Keys(r.Types))
	if at, err := input.Find(stated, name); err == nil {
		return r.Types[stated[at]]
	}
	return nil
}

// Plan matches an input, whose first field is its key, with the table.
func (r Request) Plan(in *arrow.Schema) (p Plan, err error) {
	key, err := r.key()
	if err != nil {
		return p, err
	}
	p = Plan{On: key.Path, RightOn: in.Field(0).Name, Update: r.Update, MaxFieldID: r.MaxFieldID, Version: lancefile.Version(r.Table.FileVersion())}
	if key.ID >= 0 {
		p.Basis = []int32{key.ID}
	}
	if p.Key, err = numbered([]arrow.Field{{Name: p.RightOn, Type: key.Field.Type, Nullable: true}}, 0); err != nil {
		return p, err
	}
	if err := r.checkTypes(input.Names(in)[1:]); err != nil {
		return p, err
	}
	if r.Update {
		p.Fields, err = r.existing(in.Fields()[1:])
	} else {
		p.Fields, err = r.fresh(in.Fields()[1:])
	}
	if err != nil {
		return p, err
	}
	return p, p.rehearse(in)
}

// checkTypes makes sure that stated types and their columns pair off.
func (r Request) checkTypes(columns []string) error {
	stated := slices.Sorted(maps.Keys(r.Types))
	for i, name := range stated {
		at, err := input.Find(columns, name)
		if err != nil {
			return fmt.Errorf("a type is stated, but among the columns to merge %w", err)
		}
		if back, _ := input.Find(stated, columns[at]); back != i {
			return failure.Usagef("more than one type is stated for column %q", columns[at])
		}
	}
	for i, column := range columns {
		if at, err := input.Find(stated, column); err == nil {
			if back, _ := input.Find(columns, stated[at]); back != i {
				return failure.Usagef("the type that is stated for %q could be meant for %q too: state a type for each", stated[at], column)
			}
		}
	}
	return nil
}

func numbered(fields []arrow.Field, firstID int32) ([]*filepb.Field, error) {
	s, err := schema.FromArrow(arrow.NewSchema(fields, nil), firstID)
	if err != nil {
		return nil, err
	}
	return s.Proto().Fields, nil
}

func (r Request) fresh(fields []arrow.Field) ([]*filepb.Field, error) {
	taken := input.Names(r.Table.Schema())
	for i, field := range fields {
		if at := slices.IndexFunc(taken, func(name string) bool { return strings.EqualFold(name, field.Name) }); at >= 0 {
			return nil, fmt.Errorf("column %q already exists: set its values with --update, or name the new columns with --columns", taken[at])
		}
		if strings.Contains(field.Name, ".") || strings.HasPrefix(field.Name, "_row") {
			return nil, fmt.Errorf("a column cannot be called %q: Lance keeps dots and names that start with _row for itself", field.Name)
		}
		if stated := r.TypeOf(field.Name); stated != nil {
			field = arrow.Field{Name: field.Name, Type: stated}
		}
		field.Nullable = true
		fields[i], taken = r.storable(field), append(taken, field.Name)
	}
	return numbered(fields, r.MaxFieldID+1)
}

// storable gives dictionaries and views their plain types, and drops the metadata
// that readers attach.
func (r Request) storable(f arrow.Field) arrow.Field {
	metadata := f.Metadata.ToMap()
	delete(metadata, "PARQUET:field_id")
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		if f.Type = extension.StorageType(); extension.ExtensionName() != "arrow.json" {
			metadata["ARROW:extension:name"], metadata["ARROW:extension:metadata"] = extension.ExtensionName(), extension.Serialize()
		}
	}
	f.Metadata = arrow.MetadataFrom(metadata)
	item := func(item arrow.Field) arrow.Field {
		item.Name = "item" // which Parquet calls "element"
		return r.storable(item)
	}
	switch t := f.Type.(type) {
	case *arrow.DictionaryType:
		f.Type = t.ValueType
		return r.storable(f)
	case *arrow.StringViewType:
		f.Type = arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		f.Type = arrow.BinaryTypes.Binary
	case *arrow.MapType:
		f.Type = arrow.MapOfFields(r.storable(t.KeyField()), r.storable(t.ItemField()))
	case *arrow.FixedSizeListType:
		f.Type = arrow.FixedSizeListOfField(t.Len(), item(t.ElemField()))
	case *arrow.LargeListType:
		f.Type = arrow.LargeListOfField(item(t.ElemField()))
	case arrow.ListLikeType:
		f.Type = arrow.ListOfField(item(t.ElemField()))
	case *arrow.StructType:
		parts := t.Fields()
		for i := range parts {
			// 2.0 has no null struct, so there a row without a value has null fields.
			parts[i].Nullable = parts[i].Nullable || lancefile.Version(r.Table.FileVersion()) == lancefile.V20
			parts[i] = r.storable(parts[i])
		}
		f.Type = arrow.StructOf(parts...)
	}
	return f
}

// existing returns the table's own fields for the input's columns.
func (r Request) existing(fields []arrow.Field) ([]*filepb.Field, error) {
	if len(r.Types) > 0 {
		return nil, failure.Usagef("an update keeps the types of the table's columns, so none can be stated")
	}
	have := input.Names(r.Table.Schema())
	var names []string
	for _, field := range fields {
		at, err := input.Find(have, field.Name)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot update the table: %w; without --update the column is added", err)
		case slices.Contains(names, have[at]):
			return nil, fmt.Errorf("two columns of the input stand for %q", have[at])
		}
		names = append(names, have[at])
	}
	excerpt, err := r.Table.Excerpt(nil, names)
	if err != nil {
		return nil, err
	}
	stored, err := manifest.Decode(excerpt.Manifest)
	if err != nil {
		return nil, err
	}
	for _, f := range stored.Manifest.Fields {
		if strings.HasPrefix(f.LogicalType, "dict:") || f.LogicalType == "json" {
			return nil, fmt.Errorf("field %q has type %s, which cannot be updated", f.Name, f.LogicalType)
		}
	}
	return stored.Manifest.Fields, nil
}

// rehearse finds, before any work is done, the types that do not fit.
func (p Plan) rehearse(in *arrow.Schema) error {
	t, err := p.Open()
	if err != nil {
		return err
	}
	if _, err := writer.New(io.Discard, t.Stored, p.Version, writer.Options{}); err != nil {
		return err
	}
	var empty []arrow.Array
	for _, field := range in.Fields() {
		empty = append(empty, array.NewBuilder(memory.DefaultAllocator, field.Type).NewArray())
	}
	_, _, err = t.Rows(empty)
	return err
}

// Target is a plan that is ready for use.
type Target struct {
	Plan
	Stored *schema.Schema
	// Columns has the columns to write, and Input the key and then those.
	Columns, Input *arrow.Schema
}

// Open prepares the plan for use.
func (p Plan) Open() (*Target, error) {
	key, keyErr := schema.FromProto(p.Key, nil)
	stored, err := schema.FromProto(p.Fields, nil)
	if err = errors.Join(keyErr, err); err != nil {
		return nil, err
	}
	t := &Target{Plan: p, Stored: stored, Columns: stored.Arrow()}
	t.Input = arrow.NewSchema(slices.Concat(key.Arrow().Fields(), t.Columns.Fields()), nil)
	return t, nil
}

// Keys reads an array of the input's keys or of the table's.
func (t *Target) Keys(keys arrow.Array) (rowcodec.Keys, error) {
	return rowcodec.NewKeys(keys, t.Input.Field(0).Type)
}

// Rows reads a batch that has the columns of t.Input.
func (t *Target) Rows(arrays []arrow.Array) (rowcodec.Keys, *rowcodec.Encoder, error) {
	keys, err := t.Keys(arrays[0])
	if err != nil {
		return nil, nil, fmt.Errorf("column %q: %w", t.RightOn, err)
	}
	values, err := rowcodec.NewEncoder(arrays[1:], t.Columns.Fields())
	return keys, values, err
}

// Duplicate returns the error for a key that the input has twice.
func (t *Target) Duplicate(key []byte) error {
	return fmt.Errorf("the input has more than one row whose %s is %s", t.RightOn, t.Format(key))
}

// Format spells a key for a message.
func (t *Target) Format(key []byte) string { return rowcodec.FormatKey(key, t.Input.Field(0).Type) }

// KeyColumns returns the columns to scan for [Target.EachKey].
func (p Plan) KeyColumns() []string { return slices.Compact([]string{p.On, lance.RowAddress}) }

// EachKey hands use the key and the address of each table row whose key is not null.
func (t *Target) EachKey(rows array.RecordReader, use func(key []byte, address uint64)) error {
	for rows.Next() {
		columns := rows.RecordBatch().Columns()
		keys, err := t.Keys(columns[0])
		if err != nil {
			return err
		}
		for row, address := range columns[len(columns)-1].(*array.Uint64).Values() {
			if key, ok := keys(row); ok {
				use(key, address)
			}
		}
	}
	return rows.Err()
}
