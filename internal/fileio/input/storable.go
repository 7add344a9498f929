package input

import (
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// Storing says how an input's field becomes a table's.
type Storing struct {
	Version lancefile.Version
	// KeepDictionary is for a column that is one itself, and KeepSettings for a schema
	// that was written for this table.
	KeepDictionary, KeepSettings bool
}

// BlobType is how a user states that a column holds blobs.
var BlobType arrow.DataType = extensions.NewOpaqueType(arrow.BinaryTypes.LargeBinary, "blob", "lance")

// isBlobContent leaves out a scan's descriptors, which only point into their own table.
func isBlobContent(f arrow.Field) bool {
	parts, isStruct := f.Type.(*arrow.StructType)
	if !isStruct {
		return f.Type == BlobType || schema.IsBlob(f)
	}
	_, hasData := parts.FieldIdx("data")
	return hasData && schema.IsBlob(f)
}

// Field gives dictionaries and views their plain types and JSON its binary form,
// and drops the metadata that was meant for the input's own table or file.
func (s Storing) Field(f arrow.Field) arrow.Field {
	metadata := f.Metadata.ToMap()
	// Descriptors keep their mark, and so are refused.
	maps.DeleteFunc(metadata, func(key, _ string) bool { return schema.IsSetting(key) && key != schema.BlobKey && !s.KeepSettings })
	if f.Metadata = arrow.MetadataFrom(metadata); isBlobContent(f) && s.Version == lancefile.V22 {
		return schema.BlobV2(f)
	} else if isBlobContent(f) {
		return schema.BlobBytes(f)
	}
	keepDictionary := s.KeepDictionary
	s.KeepDictionary = s.KeepSettings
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
		return s.Field(item)
	}
	switch t := f.Type.(type) {
	case *arrow.DictionaryType:
		if !keepDictionary || !fitsDictionary(t.ValueType.ID()) {
			f.Type = t.ValueType
			return s.Field(f)
		}
		f.Type = &arrow.DictionaryType{IndexType: t.IndexType, ValueType: s.Field(arrow.Field{Type: t.ValueType}).Type}
	case *arrow.StringViewType:
		f.Type = arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		f.Type = arrow.BinaryTypes.Binary
	case *arrow.MapType:
		f.Type = arrow.MapOfFields(s.Field(t.KeyField()), s.Field(t.ItemField()))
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
			parts[i].Nullable = parts[i].Nullable || s.Version == lancefile.V20
			parts[i] = s.Field(parts[i])
		}
		f.Type = arrow.StructOf(parts...)
	}
	return f
}

// fitsDictionary tells the values that Lance can have in a dictionary.
func fitsDictionary(values arrow.Type) bool {
	return arrow.IsBaseBinary(values) || values == arrow.STRING_VIEW || values == arrow.BINARY_VIEW || arrow.IsInteger(values) || arrow.IsFloating(values)
}

// CheckStoredJSON keeps the binary form of an input's JSON out of fields that would
// take it for text or plain bytes.
func CheckStoredJSON(from, to arrow.Field) error {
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
				if err := CheckStoredJSON(part, target); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// TypeName describes the type of a table's field.
func TypeName(f arrow.Field) string {
	if schema.IsBlob(f) {
		return "blob"
	}
	return strings.ReplaceAll(fmt.Sprint(jsonb.Retype(f, jsonb.TextType).Type), jsonb.TextType.String(), "json")
}
