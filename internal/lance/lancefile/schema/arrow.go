package schema

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
)

// FromArrow numbers the fields of s from firstID on, parents first. The result
// has the types that a reader will see: the item of a vector, for one, is
// always nullable and called "item".
func FromArrow(s *arrow.Schema, firstID int32) (*Schema, error) {
	f := flattener{next: firstID}
	if err := f.addAll(s.Fields(), -1, 1); err != nil {
		return nil, err
	}
	out, err := FromProto(f.fields, toBytes(s.Metadata().ToMap()))
	if err != nil {
		return nil, err
	}
	for _, column := range out.Fields {
		if err := column.Check(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

type flattener struct {
	fields []*filepb.Field
	next   int32
}

func (f *flattener) addAll(siblings []arrow.Field, parent int32, depth int) error {
	seen := make(map[string]bool, len(siblings))
	for _, field := range siblings {
		if seen[field.Name] {
			return fmt.Errorf("two fields are called %q", field.Name)
		}
		seen[field.Name] = true
		if err := f.add(field, parent, depth); err != nil {
			return fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return nil
}

func (f *flattener) add(field arrow.Field, parent int32, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	t, metadata := storageOf(field)
	delete(metadata, "lance:field_id") // Lance would take it for the field's id
	name, children := nameOf(t)
	if name == "" {
		return fmt.Errorf("type %s cannot be stored in Lance", t)
	}
	extension := metadata[extensionKey]
	switch {
	case extension == "arrow.json":
		return fmt.Errorf("extension type %s is not supported, because Lance stores it in a binary form", extension)
	case extension == "lance.json" && t.ID() == arrow.LARGE_BINARY:
		name = "json"
	}
	id := f.next
	f.next++
	f.fields = append(f.fields, &filepb.Field{
		Id: id, ParentId: parent, Name: field.Name, LogicalType: name, Nullable: field.Nullable,
		LegacyEncoding: legacyEncoding(t), ExtensionName: extension, Metadata: toBytes(metadata),
	})
	return f.addAll(children, id, depth+1)
}

// storageOf moves an extension type into the metadata.
func storageOf(field arrow.Field) (arrow.DataType, map[string]string) {
	metadata := field.Metadata.ToMap()
	extension, ok := field.Type.(arrow.ExtensionType)
	if !ok {
		return field.Type, metadata
	}
	metadata[extensionKey] = extension.ExtensionName()
	metadata["ARROW:extension:metadata"] = extension.Serialize()
	return extension.StorageType(), metadata
}

// nameOf returns Lance's name for t, empty if it has none, and t's child fields.
func nameOf(t arrow.DataType) (string, []arrow.Field) {
	switch t := t.(type) {
	case *arrow.StructType:
		return "struct", t.Fields()
	case *arrow.MapType:
		return "map", t.Fields()
	case *arrow.ListType:
		return listName("list", t.Elem()), t.Fields()
	case *arrow.LargeListType:
		return listName("large_list", t.Elem()), t.Fields()
	case *arrow.FixedSizeListType:
		if t.Elem().ID() == arrow.STRUCT {
			return fmt.Sprintf("fixed_size_list:struct:%d", t.Len()), t.Fields()
		}
	}
	return leafName(t), nil
}

func listName(kind string, item arrow.DataType) string {
	if item.ID() == arrow.STRUCT {
		return kind + ".struct"
	}
	return kind
}

func leafName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("fixed_size_binary:%d", t.ByteWidth)
	case *arrow.Decimal128Type, *arrow.Decimal256Type:
		d := t.(arrow.DecimalType)
		return fmt.Sprintf("decimal:%d:%d:%d", d.BitWidth(), d.GetPrecision(), d.GetScale())
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return fmt.Sprintf("timestamp:%s:-", t.Unit)
		}
		return fmt.Sprintf("timestamp:%s:%s", t.Unit, t.TimeZone)
	case *arrow.DictionaryType:
		return compound("dict", leafName(t.ValueType), leafName(t.IndexType), "false")
	case *arrow.FixedSizeListType:
		item, metadata := storageOf(t.ElemField())
		if metadata[extensionKey] == bfloat16 {
			return compound("fixed_size_list", bfloat16, fmt.Sprint(t.Len()))
		}
		return compound("fixed_size_list", leafName(item), fmt.Sprint(t.Len()))
	}
	for name, plain := range plainTypes {
		if arrow.TypeEqual(t, plain) {
			return name
		}
	}
	return ""
}

// compound names a type that holds another, which may have no name.
func compound(kind, inner string, parameters ...string) string {
	if inner == "" {
		return ""
	}
	return kind + ":" + inner + ":" + strings.Join(parameters, ":")
}

// legacyEncoding fills a field that only 0.1 files use, but that stock Lance
// writes for all versions.
func legacyEncoding(t arrow.DataType) int32 {
	switch {
	case t.ID() == arrow.STRUCT || t.ID() == arrow.NULL:
		return 0
	case arrow.IsBaseBinary(t.ID()):
		return 2
	case t.ID() == arrow.DICTIONARY:
		return 3
	}
	return 1
}
