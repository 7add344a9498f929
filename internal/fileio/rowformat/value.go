package rowformat

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

// appender appends value i of one array.
type appender func(out []byte, i int) []byte

// kind is how a value's text goes into JSON.
type kind uint8

const (
	bare   kind = iota // as it is
	float              // as it is, if it is finite
	word               // between quotes
	prose              // between quotes, and escaped
	nested             // as it is, for it is JSON already
)

// column is an array as text.
type column struct {
	isNull func(i int) bool
	text   appender
	kind   kind
}

func columnOf(values arrow.Array) column {
	switch a := values.(type) {
	case *array.Null:
		return column{isNull: func(int) bool { return true }}
	case array.ExtensionArray:
		return columnOf(a.Storage())
	case *array.Dictionary:
		inner := columnOf(a.Dictionary())
		return column{
			isNull: func(i int) bool { return a.IsNull(i) || inner.isNull(a.GetValueIndex(i)) },
			text:   func(out []byte, i int) []byte { return inner.text(out, a.GetValueIndex(i)) },
			kind:   inner.kind,
		}
	}
	c := column{isNull: values.IsNull}
	c.text, c.kind = textOf(values)
	return c
}

func textOf(values arrow.Array) (appender, kind) {
	switch a := values.(type) {
	case *array.Int64:
		return func(out []byte, i int) []byte { return strconv.AppendInt(out, a.Value(i), 10) }, bare
	case *array.Float16:
		return func(out []byte, i int) []byte { return appendFloat(out, float64(half.Float32(a.Value(i))), 32) }, float
	case *array.Float32:
		return func(out []byte, i int) []byte { return appendFloat(out, float64(a.Value(i)), 32) }, float
	case *array.Float64:
		return func(out []byte, i int) []byte { return appendFloat(out, a.Value(i), 64) }, float
	case *array.Decimal128, *array.Decimal256:
		return func(out []byte, i int) []byte { return AppendDecimal(out, a, i) }, word
	case *array.Timestamp:
		return timestampText(a), word
	case array.StringLike:
		return func(out []byte, i int) []byte { return append(out, a.Value(i)...) }, prose
	case interface{ Value(int) []byte }:
		return func(out []byte, i int) []byte { return base64.StdEncoding.AppendEncode(out, a.Value(i)) }, word
	case *array.Struct:
		return objectText(a.DataType().(*arrow.StructType).Fields(), a.Field), nested
	case array.ListLike:
		return listText(a), nested
	}
	text := func(out []byte, i int) []byte { return append(out, values.ValueStr(i)...) }
	if id := values.DataType().ID(); id == arrow.BOOL || arrow.IsInteger(id) {
		return text, bare
	}
	return text, word
}

// appendFloat keeps a point in a whole number, so that readers see a float.
func appendFloat(out []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case math.IsInf(x, 1):
		return append(out, "Infinity"...)
	case math.IsInf(x, -1):
		return append(out, "-Infinity"...)
	case size >= 1e16 || size > 0 && size < 1e-5:
		return strconv.AppendFloat(out, x, 'e', -1, bits)
	case x == math.Trunc(x):
		return append(strconv.AppendFloat(out, x, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(out, x, 'f', -1, bits)
}

// AppendDecimal spells value i of a decimal128 or decimal256 array exactly. Arrow's
// ValueStr rounds, and its ToString panics on a scale beyond the type's digits.
func AppendDecimal(out []byte, values arrow.Array, i int) []byte {
	var unscaled *big.Int
	if narrow, ok := values.(*array.Decimal128); ok {
		unscaled = narrow.Value(i).BigInt()
	} else {
		unscaled = values.(*array.Decimal256).Value(i).BigInt()
	}
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		out = append(out, '-')
	}
	scale := int(values.DataType().(arrow.DecimalType).GetScale())
	if scale <= 0 {
		return append(out, digits+strings.Repeat("0", -scale)...)
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	return append(out, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...)
}

// timestampText gives an instant with a zone in UTC.
func timestampText(a *array.Timestamp) appender {
	t, layout := a.DataType().(*arrow.TimestampType), "2006-01-02T15:04:05.999999999"
	if t.TimeZone != "" {
		layout = time.RFC3339Nano
	}
	return func(out []byte, i int) []byte { return a.Value(i).ToTime(t.Unit).AppendFormat(out, layout) }
}

func objectText(fields []arrow.Field, values func(int) arrow.Array) appender {
	keys, members := make([][]byte, len(fields)), make([]column, len(fields))
	for i, field := range fields {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i], members[i] = append(appendJSONString(keys[i], field.Name), ':'), columnOf(values(i))
	}
	return func(out []byte, row int) []byte {
		out = append(out, '{')
		for i := range members {
			out = members[i].appendJSON(append(out, keys[i]...), row)
		}
		return append(out, '}')
	}
}

func listText(a array.ListLike) appender {
	items := columnOf(a.ListValues())
	return func(out []byte, row int) []byte {
		start, end := a.ValueOffsets(row)
		out = append(out, '[')
		for i := start; i < end; i++ {
			if i > start {
				out = append(out, ',')
			}
			out = items.appendJSON(out, int(i))
		}
		return append(out, ']')
	}
}

func (c *column) appendJSON(out []byte, i int) []byte {
	if c.isNull(i) {
		return append(out, "null"...)
	} else if c.kind == word {
		return append(c.text(append(out, '"'), i), '"')
	}
	start := len(out)
	out = c.text(out, i)
	if c.kind == prose || c.kind == float && out[len(out)-1] > '9' { // JSON has no NaN or Infinity
		return appendJSONString(out[:start], string(out[start:]))
	}
	return out
}

// appendJSONString also escapes DEL and the C1 controls, which encoding/json lets through.
func appendJSONString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ' || r >= 0x7f && r < 0xa0 || r == '\u2028' || r == '\u2029':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
