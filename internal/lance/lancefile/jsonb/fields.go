package jsonb

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// The names of the extension types for the binary form and for text.
const (
	StoredExtension = "lance.json"
	TextExtension   = "arrow.json"
)

// TextType is Arrow's JSON type over strings, which is also what pylance gives.
var TextType arrow.ExtensionType = &extensions.JSONType{ExtensionBase: arrow.ExtensionBase{Storage: arrow.BinaryTypes.String}}

// IsStored reports whether a field holds JSON in the binary form.
func IsStored(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	return name == StoredExtension && f.Type.ID() == arrow.LARGE_BINARY
}

// isText reports whether a field's type or metadata says that its strings are JSON.
func isText(f arrow.Field) bool {
	name, _ := f.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		name, f.Type = extension.ExtensionName(), extension.StorageType()
	}
	text, ok := f.Type.(arrow.BinaryDataType)
	return name == TextExtension && ok && text.IsUtf8()
}

// Retype gives every field that [IsStored], at any depth, the type leaf in place
// of its extension. If there is none, the result has the very same type.
func Retype(f arrow.Field, leaf arrow.DataType) arrow.Field {
	return mapLeaves(f, func(f arrow.Field) arrow.Field {
		if IsStored(f) {
			metadata := f.Metadata.ToMap()
			delete(metadata, ipc.ExtensionTypeKeyName)
			delete(metadata, ipc.ExtensionMetadataKeyName)
			f.Type, f.Metadata = leaf, arrow.MetadataFrom(metadata)
		}
		return f
	})
}

// Stored gives all JSON text in f, at any depth, the binary form.
func Stored(f arrow.Field) arrow.Field {
	return mapLeaves(f, func(f arrow.Field) arrow.Field {
		if isText(f) {
			metadata := f.Metadata.ToMap()
			metadata[ipc.ExtensionTypeKeyName], metadata[ipc.ExtensionMetadataKeyName] = StoredExtension, ""
			f.Type, f.Metadata = arrow.BinaryTypes.LargeBinary, arrow.MetadataFrom(metadata)
		}
		return f
	})
}

// TextSchema returns s with [TextType] for all stored JSON, or s itself if it has none.
func TextSchema(s *arrow.Schema) *arrow.Schema {
	return mapColumns(s, func(f arrow.Field) arrow.Field { return Retype(f, TextType) })
}

// StoredSchema returns s with the binary form for all JSON text, or s itself if it has none.
func StoredSchema(s *arrow.Schema) *arrow.Schema { return mapColumns(s, Stored) }

func mapColumns(s *arrow.Schema, change func(arrow.Field) arrow.Field) *arrow.Schema {
	fields, changed := mapAll(s.Fields(), change)
	if !changed {
		return s
	}
	metadata := s.Metadata()
	return arrow.NewSchema(fields, &metadata)
}

func mapAll(fields []arrow.Field, change func(arrow.Field) arrow.Field) (out []arrow.Field, changed bool) {
	out = make([]arrow.Field, len(fields))
	for i, f := range fields {
		out[i] = change(f)
		changed = changed || out[i].Type != f.Type
	}
	return out, changed
}

func mapLeaves(f arrow.Field, change func(arrow.Field) arrow.Field) arrow.Field {
	nested, ok := f.Type.(arrow.NestedType)
	if !ok || f.Type.ID() == arrow.EXTENSION {
		return change(f)
	}
	parts, changed := mapAll(nested.Fields(), func(part arrow.Field) arrow.Field { return mapLeaves(part, change) })
	if !changed {
		return f
	}
	switch t := f.Type.(type) {
	case *arrow.StructType:
		f.Type = arrow.StructOf(parts...)
	case *arrow.MapType:
		entry := parts[0].Type.(*arrow.StructType)
		f.Type = arrow.MapOfFields(entry.Field(0), entry.Field(1))
	case *arrow.FixedSizeListType:
		f.Type = arrow.FixedSizeListOfField(t.Len(), parts[0])
	case *arrow.LargeListType:
		f.Type = arrow.LargeListOfField(parts[0])
	case *arrow.ListType:
		f.Type = arrow.ListOfField(parts[0])
	}
	return f
}
