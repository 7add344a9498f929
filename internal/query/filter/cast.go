package filter

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

var namedTypes = map[string]arrow.DataType{
	"boolean": boolType, "string": stringType, "binary": arrow.BinaryTypes.Binary, "date": arrow.FixedWidthTypes.Date32,
	"float": float32Type, "double": float64Type,
	"tinyint": arrow.PrimitiveTypes.Int8, "smallint": arrow.PrimitiveTypes.Int16, "int": int32Type, "integer": int32Type, "bigint": int64Type,
	"tinyint unsigned": arrow.PrimitiveTypes.Uint8, "smallint unsigned": arrow.PrimitiveTypes.Uint16,
	"int unsigned": arrow.PrimitiveTypes.Uint32, "integer unsigned": arrow.PrimitiveTypes.Uint32, "bigint unsigned": uint64Type,
}

var precisions = map[string]arrow.TimeUnit{"": arrow.Microsecond, "0": arrow.Second, "3": arrow.Millisecond, "6": arrow.Microsecond, "9": arrow.Nanosecond}

func (r *typeRule) resolve() (arrow.DataType, error) {
	name := strings.ToLower(r.Name)
	if r.Unsigned {
		name += " unsigned"
	}
	switch name {
	case "interval":
		return nil, errorAt(r.Pos.Offset, noInterval)
	case "timestamp", "datetime":
		if unit, ok := precisions[strings.Join(r.Sizes, ",")]; ok {
			return &arrow.TimestampType{Unit: unit}, nil
		}
		return nil, errorAt(r.Pos.Offset, "the precision of a timestamp is 0, 3, 6 or 9")
	case "decimal":
		var t arrow.Decimal128Type
		if _, err := fmt.Sscanf(strings.Join(r.Sizes, ",")+")", "%d,%d)", &t.Precision, &t.Scale); err == nil &&
			t.Precision > 0 && t.Precision <= 38 && t.Scale <= t.Precision {
			return &t, nil
		}
		return nil, errorAt(r.Pos.Offset, "a decimal takes a precision of up to 38 and a scale, as in decimal(9,2)")
	}
	if t := namedTypes[name]; t != nil && len(r.Sizes) == 0 {
		return t, nil
	}
	return nil, errorAt(r.Pos.Offset, "type %q is not supported", r.Name)
}

func (b binder) castTo(s *syntax, e *expr) (*expr, error) {
	t, err := s.target.resolve()
	if err != nil {
		return nil, err
	}
	if b.inCall && classOf(t) == timestampClass && s.target.Sizes == nil {
		t = nanosecondsType // Lance has another parser for a function's arguments
	}
	result, err := cast(e, t, s.word == "TRY_CAST")
	if err != nil || result.class() != timestampClass {
		return result, err
	}
	marked := *result
	marked.hasOffset = s.word == typedLiteral && !b.inCall && e.class() == stringClass && offsetText.MatchString(e.constant.texts[0])
	return &marked, nil
}

// conversion sets row i of out from row i of in.
type conversion func(out, in *vector, i int) error

func cast(e *expr, t arrow.DataType, nullOnFailure bool) (*expr, error) {
	if arrow.TypeEqual(e.typ, t) {
		return e, nil
	} else if e.class() == nullClass {
		return nullOf(t), nil
	}
	convert := conversionOf(e.typ, t)
	// To compare the result with a constant, Lance would skip a cast between timestamps.
	if convert == nil || e.constant == nil && e.class() == timestampClass && classOf(t) == timestampClass {
		return nil, unsupportedCast(e.typ, t)
	}
	result, err := perRow(t, func(out *vector, in []vector, i int) error {
		err := convert(out, &in[0], i)
		if err != nil && nullOnFailure && !errors.Is(err, errSpelling) {
			return errNull
		}
		return err
	}, e)
	result.isCast = true
	return result, err
}

func unsupportedCast(from, to arrow.DataType) error {
	return fmt.Errorf("a cast from %s to %s is not supported", from, to)
}

func conversionOf(from, to arrow.DataType) conversion {
	switch source, target := classOf(from), classOf(to); {
	case target == intClass, target == timeClass:
		return toInteger(from, to)
	case to.ID() == arrow.FLOAT16:
		return toHalf(from)
	case target == floatClass:
		return toFloat(from, to)
	case target == decimalClass:
		return toDecimal(from, to.(arrow.DecimalType))
	case target == dateClass, target == timestampClass:
		return toInstant(from, to)
	case source == target, source == stringClass && target == binaryClass:
		return func(out, in *vector, i int) error {
			out.copyValue(i, in, i)
			return nil
		}
	case source == intClass && target == stringClass:
		return func(out, in *vector, i int) error {
			out.texts[i] = integer(from, in, i).String()
			return nil
		}
	case source == decimalClass && target == stringClass && scaleOf(from) >= 0:
		return func(out, in *vector, i int) error {
			out.texts[i] = exactValue(from, in, i).FloatString(int(scaleOf(from)))
			return nil
		}
	case from.ID() == arrow.DATE32 && target == stringClass:
		return func(out, in *vector, i int) error {
			date := arrow.Date32(in.ints[i]).ToTime()
			if date.Year() < 0 || date.Year() > 9999 {
				return fmt.Errorf("a date in the year %d %w", date.Year(), errSpelling)
			}
			out.texts[i] = date.Format(time.DateOnly)
			return nil
		}
	case source == boolClass && target == stringClass:
		return func(out, in *vector, i int) error {
			out.texts[i] = strconv.FormatBool(in.truths[i] == yes)
			return nil
		}
	case source == intClass && target == boolClass:
		return func(out, in *vector, i int) error {
			out.truths[i] = truthOf(in.ints[i] != 0)
			return nil
		}
	}
	return nil
}

func misfit(value any, t arrow.DataType) error {
	return fmt.Errorf("%.60s does not fit type %s", fmt.Sprint(value), t)
}

func toInteger(from, to arrow.DataType) conversion {
	low, high := intRange(to)
	switch classOf(from) {
	case dateClass, timestampClass:
		if to.ID() == arrow.INT64 || to.ID() == arrow.INT32 && from.ID() == arrow.DATE32 {
			return toInteger(int64Type, to)
		}
	case boolClass:
		return func(out, in *vector, i int) error {
			out.ints[i] = int64(in.truths[i] / yes)
			return nil
		}
	case intClass:
		signed := from.ID() != arrow.UINT64
		return func(out, in *vector, i int) error {
			n := in.ints[i]
			if negative := signed && n < 0; negative && n < low || !negative && uint64(n) > high {
				return misfit(integer(from, in, i), to)
			}
			out.ints[i] = n
			return nil
		}
	case floatClass:
		return func(out, in *vector, i int) error {
			switch x := math.Trunc(in.floats[i]); {
			case !(x >= float64(low) && x < float64(high)+1):
				return misfit(in.floats[i], to)
			case x < 0:
				out.ints[i] = int64(x)
			default:
				out.ints[i] = int64(uint64(x))
			}
			return nil
		}
	case stringClass:
		return func(out, in *vector, i int) (err error) {
			text := strings.Trim(in.texts[i], numberPadding)
			if low < 0 || strings.HasPrefix(text, "-0") && strings.Trim(text[1:], "0") == "" {
				out.ints[i], err = strconv.ParseInt(text, 10, bitWidth(to))
			} else {
				var n uint64
				n, err = strconv.ParseUint(strings.TrimPrefix(text, "+"), 10, bitWidth(to))
				out.ints[i] = int64(n)
			}
			if err != nil {
				return misfit(strconv.Quote(text), to)
			}
			return nil
		}
	}
	return nil
}

// numberPadding may surround an integer or float that is cast from text.
const numberPadding = " \t\n\f\r"

var (
	floatText   = regexp.MustCompile(`^[-+]?(?i:(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)$`)
	decimalForm = regexp.MustCompile(`^[-+]?\d{0,80}\.?\d{0,80}$`)
)

func toFloat(from, to arrow.DataType) conversion {
	narrow := to.ID() == arrow.FLOAT32
	switch classOf(from) {
	case intClass:
		unsigned := from.ID() == arrow.UINT64
		return func(out, in *vector, i int) error {
			if out.floats[i] = rounded(in.ints[i], narrow); unsigned {
				out.floats[i] = rounded(uint64(in.ints[i]), narrow)
			}
			return nil
		}
	case floatClass:
		return func(out, in *vector, i int) error {
			out.floats[i] = rounded(in.floats[i], narrow)
			return nil
		}
	case decimalClass:
		return func(out, in *vector, i int) error {
			unscaled, _ := unscaledOf(in.texts[i]).Float64()
			out.floats[i] = rounded(unscaled/math.Pow10(int(scaleOf(from))), narrow)
			return nil
		}
	case stringClass:
		return func(out, in *vector, i int) error {
			text := strings.Trim(in.texts[i], numberPadding)
			x, ok := parseFloat(text, bitWidth(to))
			if !ok {
				return misfit(strconv.Quote(text), to)
			}
			out.floats[i] = x
			return nil
		}
	}
	return nil
}

// plainNaN is the usual NaN, which Go's own is not.
var plainNaN = math.Float64frombits(0x7ff8 << 48)

func parseFloat(text string, bits int) (x float64, ok bool) {
	if !floatText.MatchString(text) {
		return 0, false
	}
	x, _ = strconv.ParseFloat(strings.TrimLeft(text, "+-"), bits) // too large is infinite
	if math.IsNaN(x) {
		x = plainNaN
	}
	if text[0] == '-' {
		x = -x
	}
	return x, true
}

// toHalf serves numbers that meet a float16 column.
func toHalf(from arrow.DataType) conversion {
	widen := toFloat(from, float64Type)
	if widen == nil {
		return nil
	}
	return func(out, in *vector, i int) error {
		if err := widen(out, in, i); err != nil {
			return err
		}
		n, fits := half.Nearest(out.floats[i])
		nearest := float64(half.Float32(n))
		if classOf(from) != intClass && (!fits || nearest == 0 && out.floats[i] != 0) {
			return misfit(out.floats[i], arrow.FixedWidthTypes.Float16)
		}
		out.floats[i] = nearest
		return nil
	}
}

func rounded[T int64 | uint64 | float64](value T, toFloat32 bool) float64 {
	if toFloat32 {
		return float64(float32(value))
	}
	return float64(value)
}

// toDecimal rounds half away from zero, but cuts an integer to a negative scale.
func toDecimal(from arrow.DataType, to arrow.DecimalType) conversion {
	source, scale, limit := classOf(from), powerOfTen(to.GetScale()), powerOfTen(to.GetPrecision()).Num()
	if source != intClass && source != decimalClass && source != floatClass && source != stringClass {
		return nil
	}
	return func(out, in *vector, i int) error {
		var steps *big.Rat
		switch source {
		case floatClass:
			if steps = new(big.Rat).SetFloat64(in.floats[i] * math.Pow10(int(to.GetScale()))); steps == nil {
				return misfit(in.floats[i], to)
			}
		case stringClass:
			text := strings.TrimSpace(in.texts[i])
			if !decimalForm.MatchString(text) || strings.Trim(text, "+-.") == "" {
				return misfit(strconv.Quote(text), to)
			}
			steps, _ = new(big.Rat).SetString(text)
			steps.Mul(steps, scale)
		default:
			steps = exactValue(from, in, i)
			steps.Mul(steps, scale)
		}
		if source != intClass {
			steps.Add(steps, big.NewRat(int64(steps.Sign()), 2))
		}
		unscaled := new(big.Int).Quo(steps.Num(), steps.Denom())
		if unscaled.CmpAbs(limit) >= 0 {
			return misfit("the value", to)
		}
		out.texts[i] = decimalText(unscaled)
		return nil
	}
}

func toInstant(from, to arrow.DataType) conversion {
	zone, err := zoneOf(from)
	stamp, isStamp := from.(*arrow.TimestampType)
	switch {
	case classOf(from) == stringClass:
		return func(out, in *vector, i int) (err error) {
			out.ints[i], err = parseInstant(in.texts[i], to)
			return err
		}
	case isStamp && to.ID() == arrow.DATE32 && err == nil:
		return func(out, in *vector, i int) error {
			out.ints[i] = dayOf(in.ints[i], stamp.Unit, zone)
			return nil
		}
	case from.ID() == arrow.INT64, from.ID() == arrow.INT32 && to.ID() == arrow.DATE32:
		if zoneName(to) == "" || onOneClock(nanosecondsType, to) {
			return toInteger(from, to)
		}
	case isStamp && classOf(to) == timestampClass && (zoneName(to) == "" || onOneClock(from, to)):
		return func(out, in *vector, i int) (err error) {
			out.ints[i], err = rescaled(in.ints[i], tick(from), tick(to))
			return err
		}
	case from.ID() == arrow.DATE32 && zoneName(to) == "":
		return func(out, in *vector, i int) (err error) {
			out.ints[i], err = ticksAt(arrow.Date32(in.ints[i]).ToTime(), to)
			return err
		}
	}
	return nil
}
