package colwriter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

func (r Request) fresh(fields []arrow.Field) ([]*filepb.Field, error) {
	taken := input.Names(r.Table.Schema())
	for i, field := range fields {
		if at := slices.IndexFunc(taken, func(name string) bool { return strings.EqualFold(name, field.Name) }); at >= r.Table.Schema().NumFields() {
			return nil, fmt.Errorf("the input has both %q and %q, which Lance cannot tell apart: choose one with --columns", taken[at], field.Name)
		} else if at >= 0 {
			return nil, fmt.Errorf("column %q already exists: set its values with --update, or name the new columns with --columns", taken[at])
		}
		if strings.HasPrefix(field.Name, "_row") {
			return nil, fmt.Errorf("a column cannot be called %q: Lance keeps names that start with _row for itself", field.Name)
		}
		if stated := r.stated(field.Name); stated != nil {
			field = arrow.Field{Name: field.Name, Type: stated}
		}
		field.Nullable = true
		fields[i], taken = r.storable(field), append(taken, field.Name)
	}
	s, err := lance.NewFields(arrow.NewSchema(fields, nil), r.MaxFieldID+1, r.version())
	if err != nil {
		return nil, err
	}
	return s.Proto().Fields, nil
}

// storable gives dictionaries and views their plain types and JSON its binary form,
// and drops the metadata that was meant for the input's own table or file.
func (r Request) storable(f arrow.Field) arrow.Field {
	metadata := f.Metadata.ToMap()
	// A blob keeps its mark, and so is refused: its values may only point into its own table.
	maps.DeleteFunc(metadata, func(key, _ string) bool { return schema.IsSetting(key) && key != schema.BlobKey })
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		f.Type = extension.StorageType()
		metadata[ipc.ExtensionTypeKeyName], metadata[ipc.ExtensionMetadataKeyName] = extension.ExtensionName(), extension.Serialize()
	}
	if _, isText := f.Type.(arrow.BinaryDataType); isText && metadata[ipc.ExtensionTypeKeyName] == jsonb.TextExtension {
		f.Type = arrow.BinaryTypes.LargeBinary
		metadata[ipc.ExtensionTypeKeyName], metadata[ipc.ExtensionMetadataKeyName] = jsonb.StoredExtension, ""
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
			parts[i].Nullable = parts[i].Nullable || r.version() == lancefile.V20
			parts[i] = r.storable(parts[i])
		}
		f.Type = arrow.StructOf(parts...)
	}
	return f
}

// existing returns the table's own fields for the input's columns.
func (r Request) existing(fields []arrow.Field) ([]*filepb.Field, error) {
	if len(r.Types) > 0 {
		return nil, errclass.Usagef("an update keeps the types of the table's columns, so none can be stated")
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
		if strings.HasPrefix(f.LogicalType, "dict:") {
			return nil, fmt.Errorf("field %q has type %s, which cannot be updated", f.Name, f.LogicalType)
		}
	}
	return stored.Manifest.Fields, nil
}

// checkStoredJSON keeps the binary form of an input's JSON out of fields that would
// take it for text or plain bytes.
func checkStoredJSON(from, to arrow.Field) error {
	if jsonb.IsStored(from) && !jsonb.IsStored(to) {
		return fmt.Errorf("a JSON column of a Lance table fits only a JSON column, and not type %s", to.Type)
	}
	have, isNested := from.Type.(arrow.NestedType)
	want, staysNested := to.Type.(arrow.NestedType)
	if !isNested || !staysNested {
		return nil
	}
	for _, part := range have.Fields() {
		for _, target := range want.Fields() {
			if want.ID() != arrow.STRUCT || target.Name == part.Name {
				if err := checkStoredJSON(part, target); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
