package jsonb

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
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
	return nested.MapLeaves(f, func(f arrow.Field) arrow.Field {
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
	return nested.MapLeaves(f, func(f arrow.Field) arrow.Field {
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
	return nested.MapSchema(s, func(f arrow.Field) arrow.Field { return Retype(f, TextType) })
}

// StoredSchema returns s with the binary form for all JSON text, or s itself if it has none.
func StoredSchema(s *arrow.Schema) *arrow.Schema { return nested.MapSchema(s, Stored) }
