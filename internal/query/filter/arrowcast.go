package filter

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	arrowTypes = map[string]arrow.DataType{
		"Boolean": boolType, "Utf8": stringType, "LargeUtf8": arrow.BinaryTypes.LargeString,
		"Binary": arrow.BinaryTypes.Binary, "LargeBinary": arrow.BinaryTypes.LargeBinary,
		"Int8": arrow.PrimitiveTypes.Int8, "Int16": arrow.PrimitiveTypes.Int16, "Int32": int32Type, "Int64": int64Type,
		"UInt8": arrow.PrimitiveTypes.Uint8, "UInt16": arrow.PrimitiveTypes.Uint16, "UInt32": arrow.PrimitiveTypes.Uint32, "UInt64": uint64Type,
		"Float16": arrow.FixedWidthTypes.Float16, "Float32": float32Type, "Float64": float64Type,
		"Date32": arrow.FixedWidthTypes.Date32, "Date64": arrow.FixedWidthTypes.Date64,
		"Time32(s)": arrow.FixedWidthTypes.Time32s, "Time32(Second)": arrow.FixedWidthTypes.Time32s,
		"Time32(ms)": arrow.FixedWidthTypes.Time32ms, "Time32(Millisecond)": arrow.FixedWidthTypes.Time32ms,
	}
	arrowUnits = map[string]arrow.TimeUnit{
		"s": arrow.Second, "Second": arrow.Second, "ms": arrow.Millisecond, "Millisecond": arrow.Millisecond,
		"us": arrow.Microsecond, "µs": arrow.Microsecond, "Microsecond": arrow.Microsecond, "ns": arrow.Nanosecond, "Nanosecond": arrow.Nanosecond,
	}
	arrowTimestamp = regexp.MustCompile(`^Timestamp\( *(\pL+) *(?:, *(?:None|"([^"]+)"|Some\("([^"]+)"\)) *)?\)$`)
	arrowDecimal   = regexp.MustCompile(`^Decimal(128|256)\( *([1-9]\d?) *, *(\d\d?) *\)$`)
)

// arrowType reads a type in the spelling of Arrow's Rust library.
func arrowType(name string) (arrow.DataType, error) {
	name = strings.TrimSpace(name)
	if t := arrowTypes[name]; t != nil {
		return t, nil
	}
	if match := arrowTimestamp.FindStringSubmatch(name); match != nil {
		if unit, ok := arrowUnits[match[1]]; ok && match[2]+match[3] != "Local" {
			t := &arrow.TimestampType{Unit: unit, TimeZone: match[2] + match[3]}
			_, err := t.GetZone()
			return t, err
		}
	}
	if match := arrowDecimal.FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[2])
		scale, _ := strconv.Atoi(match[3])
		if shape := (decimalShape{int32(precision - scale), int32(scale), match[1] == "256"}); shape.whole >= 0 && int32(precision) <= shape.mostDigits() {
			return shape.dataType(), nil
		}
	}
	return nil, fmt.Errorf("arrow_cast to type %.60q is not supported", name)
}

func arrowCast(in []*expr) (*expr, error) {
	t, err := arrowType(in[1].constant.texts[0])
	if err != nil {
		return nil, err
	}
	e := in[0]
	narrowsDecimal := e.constant == nil && e.class() == decimalClass && classOf(t) == decimalClass && scaleOf(t) < scaleOf(e.typ)
	if narrowsDecimal || classOf(t) == timeClass && e.class() != intClass { // Lance may skip the first in a comparison
		return nil, unsupportedCast(e.typ, t)
	}
	return cast(e, t, false)
}
