package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

const bfloat16 = "lance.bfloat16"

// plainTypes are the types whose name has no free parameter.
var plainTypes = map[string]arrow.DataType{
	"null":         arrow.Null,
	"bool":         arrow.FixedWidthTypes.Boolean,
	"int8":         arrow.PrimitiveTypes.Int8,
	"int16":        arrow.PrimitiveTypes.Int16,
	"int32":        arrow.PrimitiveTypes.Int32,
	"int64":        arrow.PrimitiveTypes.Int64,
	"uint8":        arrow.PrimitiveTypes.Uint8,
	"uint16":       arrow.PrimitiveTypes.Uint16,
	"uint32":       arrow.PrimitiveTypes.Uint32,
	"uint64":       arrow.PrimitiveTypes.Uint64,
	"halffloat":    arrow.FixedWidthTypes.Float16,
	"float":        arrow.PrimitiveTypes.Float32,
	"double":       arrow.PrimitiveTypes.Float64,
	"string":       arrow.BinaryTypes.String,
	"binary":       arrow.BinaryTypes.Binary,
	"large_string": arrow.BinaryTypes.LargeString,
	"large_binary": arrow.BinaryTypes.LargeBinary,
	"date32:day":   arrow.FixedWidthTypes.Date32,
	"date64:ms":    arrow.FixedWidthTypes.Date64,
	"time32:s":     arrow.FixedWidthTypes.Time32s,
	"time32:ms":    arrow.FixedWidthTypes.Time32ms,
	"time64:us":    arrow.FixedWidthTypes.Time64us,
	"time64:ns":    arrow.FixedWidthTypes.Time64ns,
	"duration:s":   arrow.FixedWidthTypes.Duration_s,
	"duration:ms":  arrow.FixedWidthTypes.Duration_ms,
	"duration:us":  arrow.FixedWidthTypes.Duration_us,
	"duration:ns":  arrow.FixedWidthTypes.Duration_ns,
}

var timeUnits = map[string]arrow.TimeUnit{
	"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond,
}

// typeOf returns the Arrow type of a field whose children have theirs.
func typeOf(name string, children []*Field) (arrow.DataType, error) {
	var t arrow.DataType
	switch {
	case name == "struct":
		t = arrow.StructOf(arrowFields(children)...)
	case len(children) == 0:
		t = leafType(name, 0)
	case len(children) == 1:
		t = containerType(name, children[0])
	}
	if t == nil {
		return nil, fmt.Errorf("type %.100q with %d child fields is not supported", name, len(children))
	}
	return t, nil
}

func containerType(name string, item *Field) arrow.DataType {
	switch name {
	case "list", "list.struct":
		return arrow.ListOfField(item.Arrow())
	case "large_list", "large_list.struct":
		return arrow.LargeListOfField(item.Arrow())
	case "map":
		if item.Type.ID() != arrow.STRUCT || len(item.Children) != 2 || item.Children[0].Nullable {
			return nil
		}
		return arrow.MapOfFields(item.Children[0].Arrow(), item.Children[1].Arrow())
	}
	if size, ok := strings.CutPrefix(name, "fixed_size_list:struct:"); ok && positive(size) > 0 {
		return arrow.FixedSizeListOfField(positive(size), item.Arrow())
	}
	return nil
}

// leafType parses the name of a type without child fields, or returns nil.
func leafType(name string, depth int) arrow.DataType {
	if t, ok := plainTypes[name]; ok || depth == MaxDepth {
		return t
	}
	kind, rest, _ := strings.Cut(name, ":")
	switch kind {
	case "blob", "json":
		return arrow.BinaryTypes.LargeBinary
	case "fixed_size_binary":
		if width := positive(rest); width > 0 {
			return &arrow.FixedSizeBinaryType{ByteWidth: int(width)}
		}
	case "timestamp":
		unitName, zone, complete := strings.Cut(rest, ":")
		if zone == "-" {
			zone = ""
		}
		if unit, ok := timeUnits[unitName]; ok && complete {
			return &arrow.TimestampType{Unit: unit, TimeZone: zone}
		}
	case "decimal":
		return decimalType(rest)
	case "fixed_size_list":
		return vectorType(rest, depth)
	case "dict":
		return dictionaryType(rest, depth)
	}
	return nil
}

// decimalType parses bits:precision:scale.
func decimalType(spec string) arrow.DataType {
	var bits, precision, scale int32
	if _, err := fmt.Sscanf(spec, "%d:%d:%d", &bits, &precision, &scale); err != nil {
		return nil
	}
	switch bits {
	case 128:
		return &arrow.Decimal128Type{Precision: precision, Scale: scale}
	case 256:
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return nil
}

// vectorType parses item:size.
func vectorType(spec string, depth int) arrow.DataType {
	itemName, size := cutLast(spec)
	item := arrow.Field{Name: "item", Nullable: true, Type: leafType(itemName, depth+1)}
	if itemName == bfloat16 {
		item.Type = &arrow.FixedSizeBinaryType{ByteWidth: 2}
		item.Metadata = arrow.NewMetadata([]string{"ARROW:extension:metadata", extensionKey}, []string{"", bfloat16})
	}
	if item.Type == nil || positive(size) == 0 {
		return nil
	}
	return arrow.FixedSizeListOfField(positive(size), item)
}

// dictionaryType parses value:index:ordered.
func dictionaryType(spec string, depth int) arrow.DataType {
	spec, _ = cutLast(spec)
	valueName, indexName := cutLast(spec)
	value, index := leafType(valueName, depth+1), plainTypes[indexName]
	if value == nil || index == nil || !arrow.IsInteger(index.ID()) {
		return nil
	}
	return &arrow.DictionaryType{IndexType: index, ValueType: value}
}

func cutLast(s string) (before, after string) {
	i := strings.LastIndexByte(s, ':')
	return s[:max(i, 0)], s[i+1:]
}

// positive parses a size, and returns 0 for anything else.
func positive(s string) int32 {
	n, err := strconv.ParseInt(s, 10, 32)
	if err != nil {
		return 0
	}
	return int32(max(n, 0))
}
