package input

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

// add appends a cell to a builder, or says why it does not fit.
func (s style) add(b array.Builder, c cell) error {
	err := s.addValue(b, c)
	if !errors.Is(err, errMisfit) {
		return err
	}
	shown := map[cellKind]string{listCell: "a list", objectCell: "an object"}[c.kind]
	if shown == "" {
		shown = fmt.Sprintf("%.80q", c.text)
	}
	if s.Inferred {
		return fmt.Errorf("%s does not fit type %s, which the first rows suggest: state the type with --column_type NAME=TYPE", shown, b.Type())
	}
	return fmt.Errorf("%s does not fit type %s: correct the value, or leave it empty", shown, b.Type())
}

func (s style) addValue(b array.Builder, c cell) error {
	if c.kind == absent {
		b.AppendNull()
		return nil
	}
	if document, ok := b.(*array.ExtensionBuilder); ok && b.Type().(arrow.ExtensionType).ExtensionName() == jsonExtension {
		if c.kind >= listCell {
			c = cell{kind: quoted, text: string(c.appendJSON(nil))}
		}
		b = document.StorageBuilder()
	}
	if text, ok := b.(interface{ Append(string) }); ok && c.kind < listCell {
		if !s.isText(c.text) {
			return errEncoding
		}
		text.Append(c.text)
		return nil
	}
	if binary, ok := b.(*array.BinaryBuilder); ok && c.kind < listCell {
		binary.AppendString(c.text)
		return nil
	}
	if c.text = strings.TrimSpace(c.text); c.kind < listCell && isMissing(c.text) {
		b.AppendNull()
		return nil
	}
	if _, nested := b.Type().(arrow.NestedType); nested {
		return s.addNested(b, c)
	}
	if c.kind >= listCell {
		return errMisfit
	}
	return s.addScalar(b, c)
}

// isText tells whether all bytes of a value were in the file's encoding.
func (s style) isText(value string) bool {
	return utf8.ValidString(value) && (!s.Recoded || !strings.Contains(value, replacement))
}

func (s style) addScalar(b array.Builder, c cell) error {
	switch b := b.(type) {
	case *array.Int8Builder:
		return addInteger(s, c, b.Append)
	case *array.Int16Builder:
		return addInteger(s, c, b.Append)
	case *array.Int32Builder:
		return addInteger(s, c, b.Append)
	case *array.Int64Builder:
		return addInteger(s, c, b.Append)
	case *array.Uint8Builder:
		return addInteger(s, c, b.Append)
	case *array.Uint16Builder:
		return addInteger(s, c, b.Append)
	case *array.Uint32Builder:
		return addInteger(s, c, b.Append)
	case *array.Uint64Builder:
		return addInteger(s, c, b.Append)
	case *array.Float16Builder, *array.Float32Builder, *array.Float64Builder:
		return s.addFloat(b, c)
	case *array.Decimal128Builder, *array.Decimal256Builder:
		return s.addDecimal(b, c)
	case *array.Date32Builder, *array.Date64Builder, *array.TimestampBuilder:
		return s.addMoment(b, c.text)
	case *array.BooleanBuilder:
		value, ok := boolean(c.text, s.Inferred)
		if !ok {
			return errMisfit
		}
		b.Append(value)
	case *array.FixedSizeBinaryBuilder:
		value, err := hex.DecodeString(strings.ReplaceAll(c.text, "-", ""))
		if err != nil || len(value) != b.Type().(*arrow.FixedSizeBinaryType).ByteWidth {
			return errMisfit
		}
		b.Append(value)
	default:
		if b.Type().ID() == arrow.NULL || isMisread(c.text, b.Type()) || b.AppendValueFromString(c.text) != nil {
			return errMisfit
		}
	}
	return nil
}

var fractionalSpan = regexp.MustCompile(`(\d*\.\d+)([^\d.]+)`)

// isMisread tells a time or a duration that Arrow would cut to the type's unit, and
// a time such as 0930, which it would take for a count of units.
func isMisread(text string, t arrow.DataType) bool {
	temporal, ok := t.(arrow.TemporalWithUnit)
	if !ok {
		return false
	}
	unit := temporal.TimeUnit()
	if t.ID() != arrow.DURATION {
		_, fraction, _ := strings.Cut(strings.ReplaceAll(text, ",", "."), ".")
		return !strings.Contains(text, ":") || len(strings.TrimRight(fraction, "0")) > 3*int(unit-arrow.Second)
	}
	length, err := time.ParseDuration(text)
	return err == nil && (length%unit.Multiplier() != 0 || splitsNanosecond(text))
}

func splitsNanosecond(duration string) bool {
	return strings.Contains(duration, ".") && slices.ContainsFunc(fractionalSpan.FindAllStringSubmatch(duration, -1), func(parts []string) bool {
		count, ok := new(big.Rat).SetString(parts[1])
		unit, _ := time.ParseDuration("1" + parts[2])
		return !ok || !count.Mul(count, big.NewRat(int64(unit), 1)).IsInt()
	})
}

// addInteger takes 12.0, but not 1.2E+11, which is how a spreadsheet loses digits.
func addInteger[T arrow.IntType | arrow.UintType](s style, c cell, add func(T)) error {
	text, err := s.number(c)
	if err != nil {
		return err
	}
	text, fraction, _ := strings.Cut(text, ".")
	if strings.Trim(fraction, "0") != "" || (s.Inferred && isCode(c.text)) {
		return errMisfit
	}
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil && int64(T(signed)) == signed && (T(signed) < 0) == (signed < 0) {
		add(T(signed))
	} else if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil && uint64(T(unsigned)) == unsigned && T(unsigned) > 0 {
		add(T(unsigned))
	} else {
		return errMisfit
	}
	return nil
}

// usualNaN is what others write. Lance compares bits, and Go's own NaN has another.
const usualNaN = 0x7ff8 << 48

func (s style) addFloat(b array.Builder, c cell) error {
	text, err := s.number(c)
	if err != nil {
		return err
	}
	bits := 64
	if _, ok := b.(*array.Float32Builder); ok {
		bits = 32
	}
	value, err := strconv.ParseFloat(text, bits)
	if err != nil {
		return errMisfit
	}
	if s.Inferred && (isCode(c.text) || (math.Abs(value) >= 1<<53 && isDigits(strings.TrimPrefix(text, "-")))) {
		return errMisfit
	}
	switch b := b.(type) {
	case *array.Float64Builder:
		if math.IsNaN(value) {
			value = math.Float64frombits(usualNaN)
		}
		b.Append(value)
	case *array.Float32Builder:
		b.Append(float32(value))
	case *array.Float16Builder:
		n, fits := nearestHalf(value, text)
		if !fits {
			return errMisfit
		}
		b.Append(n)
	}
	return nil
}

// nearestHalf asks the text where its value, being rounded already, may look like a tie.
func nearestHalf(value float64, text string) (float16.Num, bool) {
	const tieBits = 1 + 11 + 11 // the sign, the exponent, and one bit more than float16 has
	n, fits := half.Nearest(value)
	if math.Float64bits(value)<<tieBits != 0 || float64(half.Float32(n)) == value {
		return n, fits
	}
	if exact, ok := new(big.Rat).SetString(text); ok {
		side := exact.Cmp(new(big.Rat).SetFloat64(value))
		return half.Nearest(math.Nextafter(value, value+float64(side)))
	}
	return n, fits
}

func (s style) addDecimal(b array.Builder, c cell) error {
	text, err := s.number(c)
	if err != nil {
		return err
	}
	scale := int(b.Type().(arrow.DecimalType).GetScale())
	exact, ok := new(big.Rat).SetString(text)
	if !ok {
		return errMisfit
	}
	if places, _ := exact.FloatPrec(); places > scale || b.AppendValueFromString(exact.FloatString(scale)) != nil {
		return errMisfit
	}
	return nil
}

func (s style) addMoment(b array.Builder, text string) error {
	m, err := s.moment(text)
	if err != nil {
		return err
	}
	if stamps, ok := b.(*array.TimestampBuilder); ok {
		t := b.Type().(*arrow.TimestampType)
		// A time without a zone is taken for UTC only in a column that is said to be in UTC.
		if zoned := t.TimeZone != ""; m.zoned != zoned && (s.Inferred || t.TimeZone != "UTC") {
			return errMisfit
		}
		stamp, err := arrow.TimestampFromTime(m.at, t.Unit)
		if err != nil || !stamp.ToTime(t.Unit).Equal(m.at) {
			return errMisfit
		}
		stamps.Append(stamp)
		return nil
	}
	if m.zoned || !m.at.Truncate(24*time.Hour).Equal(m.at) {
		return errMisfit
	}
	return b.AppendValueFromString(m.at.Format(time.DateOnly))
}

func (s style) addNested(b array.Builder, c cell) error {
	if c.kind < listCell {
		var ok bool
		if c, ok = parseJSON(c.text); !ok {
			return errMisfit
		}
	}
	if record, ok := b.(*array.StructBuilder); ok && c.kind == objectCell {
		return s.addObject(record, c)
	}
	list, ok := b.(array.ListLikeBuilder)
	if !ok || c.kind != listCell {
		return errMisfit
	}
	if vector, ok := b.Type().(*arrow.FixedSizeListType); ok && int(vector.Len()) != len(c.items) {
		return fmt.Errorf("a list has %d items, and the column takes %d", len(c.items), vector.Len())
	}
	list.Append(true)
	for _, item := range c.items {
		if err := s.add(list.ValueBuilder(), item); err != nil {
			return err
		}
	}
	return nil
}

func errTwice(name string) error { return fmt.Errorf("two values are called %q", name) }

func (s style) addObject(b *array.StructBuilder, c cell) error {
	t := b.Type().(*arrow.StructType)
	b.Append(true)
	row := b.Len()
	for i, name := range c.names {
		at, ok := t.FieldIdx(name)
		switch {
		case !ok && c.items[i].kind == absent:
			continue
		case !ok:
			return fmt.Errorf("field %q is not in type %s: give it in the first row too, or use Parquet", name, t)
		case b.FieldBuilder(at).Len() == row:
			return errTwice(name)
		}
		if err := s.add(b.FieldBuilder(at), c.items[i]); err != nil {
			return err
		}
	}
	for i := range t.NumFields() {
		if field := b.FieldBuilder(i); field.Len() < row {
			field.AppendNull()
		}
	}
	return nil
}
