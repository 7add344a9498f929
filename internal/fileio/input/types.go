package input

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var namedTypes = map[string]arrow.DataType{
	"bool": arrow.FixedWidthTypes.Boolean, "boolean": arrow.FixedWidthTypes.Boolean,
	"int8": arrow.PrimitiveTypes.Int8, "int16": arrow.PrimitiveTypes.Int16,
	"int32": arrow.PrimitiveTypes.Int32, "int64": arrow.PrimitiveTypes.Int64, "int": arrow.PrimitiveTypes.Int64,
	"uint8": arrow.PrimitiveTypes.Uint8, "uint16": arrow.PrimitiveTypes.Uint16,
	"uint32": arrow.PrimitiveTypes.Uint32, "uint64": arrow.PrimitiveTypes.Uint64,
	"float16": arrow.FixedWidthTypes.Float16, "float32": arrow.PrimitiveTypes.Float32, "float": arrow.PrimitiveTypes.Float32,
	"float64": arrow.PrimitiveTypes.Float64, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "large_string": arrow.BinaryTypes.LargeString,
	"binary": arrow.BinaryTypes.Binary, "large_binary": arrow.BinaryTypes.LargeBinary,
	"date": arrow.FixedWidthTypes.Date32, "date32": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
	"dictionary": &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String},
}

var (
	listPattern      = regexp.MustCompile(`^(.+)\[([1-9]\d{0,6})?\]$`)
	decimalPattern   = regexp.MustCompile(`(?i)^decimal\(([1-9]|[12]\d|3[0-8]),(\d\d?)\)$`)
	timestampPattern = regexp.MustCompile(`(?i)^timestamp(?:\((s|ms|us|ns)(?:,(.+))?\))?$`)
	timeUnits        = map[string]arrow.TimeUnit{"s": arrow.Second, "ms": arrow.Millisecond, "us": arrow.Microsecond, "ns": arrow.Nanosecond}
)

// ParseType reads a type as a user writes it on a command line.
func ParseType(text string) (arrow.DataType, error) {
	text = strings.ReplaceAll(text, " ", "")
	if t, ok := namedTypes[strings.ToLower(text)]; ok {
		return t, nil
	} else if strings.EqualFold(text, "blob") {
		return BlobType, nil
	}
	if parts := listPattern.FindStringSubmatch(text); parts != nil {
		item, err := ParseType(parts[1])
		if err != nil {
			return nil, err
		} else if parts[2] == "" {
			return arrow.ListOf(item), nil
		}
		return arrow.FixedSizeListOf(int32(atoi(parts[2])), item), nil
	}
	if parts := decimalPattern.FindStringSubmatch(text); parts != nil && atoi(parts[2]) <= atoi(parts[1]) {
		return &arrow.Decimal128Type{Precision: int32(atoi(parts[1])), Scale: int32(atoi(parts[2]))}, nil
	}
	if parts := timestampPattern.FindStringSubmatch(text); parts != nil {
		t := &arrow.TimestampType{Unit: timeUnits[cmp.Or(strings.ToLower(parts[1]), "us")], TimeZone: parts[2]}
		_, err := t.GetZone()
		return t, err
	}
	return nil, fmt.Errorf("there is no type %q; try string, bool, int32, uint64, float32, date, timestamp(ms,UTC), decimal(10,2), float32[128] or string[]", text)
}
