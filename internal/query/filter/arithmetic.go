package filter

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

var (
	errDivision = errors.New("the filter divides by zero")
	errOverflow = errors.New("the filter's result is too large for its integer type")
)

func arithmetic(operator string, left, right *expr) (*expr, error) {
	if operator == "||" {
		return joinTexts(left, right)
	}
	if left.typ.ID() == arrow.DATE32 || right.typ.ID() == arrow.DATE32 {
		return dateArithmetic(operator, left, right)
	}
	// Lance mixes uint64 with signed numbers as decimals, where only a remainder is the same.
	if operator == "%" && left.typ.ID() == arrow.UINT64 && right.typ.ID() == arrow.INT64 && right.constant != nil && right.constant.ints[0] > 0 {
		e, err := strict(uint64Type, intKernel(operator, uint64Type), left, right)
		e.wholeDecimal = true
		return e, err
	}
	isShift := operator == "<<" || operator == ">>"
	isDecimal := func(e *expr) bool { return e.class() == decimalClass || e.wholeDecimal }
	if isExact(left) && isExact(right) && !isShift && (isDecimal(left) || isDecimal(right) || widerInteger(left.typ, right.typ) == nil) {
		return decimalArithmetic(operator, left, right)
	}
	in := []*expr{left, right}
	for i, e := range in {
		if float := in[1-i].typ; isDecimal(e) && (float.ID() == arrow.FLOAT32 || float.ID() == arrow.FLOAT64) {
			in[i], _ = cast(e, float, false) // cannot fail
		}
	}
	t, in, err := unify(in...)
	switch {
	case err != nil:
	case classOf(t) == floatClass && !isShift:
		return strict(t, floatKernel(operator, t), in...)
	case classOf(t) == intClass:
		return strict(t, intKernel(operator, t), in...)
	case classOf(t) == decimalClass && !isShift: // with NULL
		return nullOf(t), nil
	}
	advice := "CAST both to bigint or double"
	if left.isInstant() || right.isInstant() {
		advice = "count in seconds, as in to_unixtime(now()) - 86400"
	}
	return nil, fmt.Errorf("%s %s %s is not supported: %s", left.typ, operator, right.typ, advice)
}

// dateArithmetic counts in days.
func dateArithmetic(operator string, left, right *expr) (*expr, error) {
	const mostDays = 10_000 * 366 // far short of where Lance overflows
	isDate := func(e *expr) bool { return e.typ.ID() == arrow.DATE32 }
	isDays := func(e *expr) bool { return arrow.IsSignedInteger(e.typ.ID()) }
	t, sign := arrow.DataType(arrow.FixedWidthTypes.Date32), int64(-1)
	switch {
	case operator == "+" && (isDays(left) || isDays(right)):
		sign = 1
	case operator == "-" && isDays(right):
	case operator == "-" && isDate(left) && isDate(right):
		t = int64Type
	default:
		return nil, fmt.Errorf("%s %s %s is not supported: add or subtract days, as in current_date - 30", left.typ, operator, right.typ)
	}
	return perRow(t, func(out *vector, in []vector, i int) error {
		a, b := in[0].ints[i], in[1].ints[i]
		if min(a, b) < -mostDays || max(a, b) > mostDays {
			return errors.New("the filter counts more than 10,000 years in days")
		}
		out.ints[i] = a + sign*b
		return nil
	}, left, right)
}

func isExact(e *expr) bool { return e.class() == intClass || e.class() == decimalClass }

// unify gives values the one type that holds them all.
func unify(operands ...*expr) (t arrow.DataType, unified []*expr, err error) {
	t = arrow.Null
	for _, e := range operands {
		wider := widerType(t, e.typ)
		if wider == nil || e.wholeDecimal {
			return nil, nil, fmt.Errorf("mixing %s with %s is not supported", t, e.typ)
		}
		t = wider
	}
	unified = make([]*expr, len(operands))
	for i, e := range operands {
		if e.class() == intClass && classOf(t) == intClass {
			unified[i] = e // all widths are held alike
		} else if unified[i], err = cast(e, t, false); err != nil {
			return nil, nil, err
		}
	}
	return t, unified, nil
}

func widerType(a, b arrow.DataType) arrow.DataType {
	if classOf(a) > classOf(b) {
		a, b = b, a
	}
	switch low, high := classOf(a), classOf(b); {
	case low == otherClass:
		return nil
	case low == nullClass, arrow.TypeEqual(a, b), low == intClass && high == floatClass, low == stringClass && high == stringClass:
		return b
	case low == floatClass && high == floatClass && bitWidth(a) > bitWidth(b):
		return a
	case low == floatClass && high == floatClass:
		return b
	case low == intClass && high == intClass:
		return widerInteger(a, b)
	case (low == intClass || low == decimalClass) && high == decimalClass && scaleOf(a) >= 0 && scaleOf(b) >= 0:
		return shapeOf(a).with(shapeOf(b)).dataType()
	}
	return nil
}

func widerInteger(a, b arrow.DataType) arrow.DataType {
	aLow, aHigh := intRange(a)
	bLow, bHigh := intRange(b)
	for _, t := range []arrow.DataType{a, b, arrow.PrimitiveTypes.Int16, int32Type, int64Type} {
		if low, high := intRange(t); low <= min(aLow, bLow) && high >= max(aHigh, bHigh) {
			return t
		}
	}
	return nil
}

func floatKernel(operator string, t arrow.DataType) kernel {
	narrow, isHalf := t.ID() != arrow.FLOAT64, t.ID() == arrow.FLOAT16
	return func(_ *frame, out *vector, in []vector) {
		for i, a := range in[0].floats {
			switch b := in[1].floats[i]; operator[0] {
			case '+':
				a += b
			case '-':
				a -= b
			case '*':
				a *= b
			case '/':
				a /= b
			default:
				a = remainder(a, b)
			}
			if out.floats[i] = rounded(a, narrow); isHalf && !math.IsNaN(a) {
				n, _ := half.Nearest(out.floats[i]) // too large is infinite
				out.floats[i] = float64(half.Float32(n))
			}
		}
	}
}

// remainder lets the processor make any NaN, since Go's own has another payload.
func remainder(a, b float64) float64 {
	switch r := math.Mod(a, b); {
	case !math.IsNaN(r):
		return r
	case math.IsNaN(a):
		return a
	case math.IsNaN(b):
		return b
	}
	return a * b / (a * b)
}

// intKernel wraps round on overflow, except in a division.
func intKernel(operator string, t arrow.DataType) kernel {
	low, _ := intRange(t)
	unused := 64 - bitWidth(t)
	return func(f *frame, out *vector, in []vector) {
		for i, a := range in[0].ints {
			switch b, op := in[1].ints[i], operator[0]; {
			case op == '+':
				a += b
			case op == '-':
				a -= b
			case op == '*':
				a *= b
			case op == '<':
				a <<= uint64(b) % uint64(64-unused)
			case op == '>' && low == 0:
				a = int64(uint64(a) >> (uint64(b) % uint64(64-unused)))
			case op == '>':
				a >>= uint64(b) % uint64(64-unused)
			case out.isNull(i):
			case b == 0:
				f.fail(i, errDivision)
			case low == 0 && op == '/':
				a = int64(uint64(a) / uint64(b))
			case low == 0:
				a = int64(uint64(a) % uint64(b))
			case op == '%':
				a %= b
			case a == low && b == -1:
				f.fail(i, errOverflow)
			default:
				a /= b
			}
			if out.ints[i] = a << unused >> unused; low == 0 {
				out.ints[i] = int64(uint64(a) << unused >> unused)
			}
		}
	}
}

func negate(e *expr) (*expr, error) {
	switch {
	case arrow.IsSignedInteger(e.typ.ID()):
		return arithmetic("-", intConstant(e.typ, 0), e)
	case e.class() == floatClass:
		return mapFloats(e, func(x float64) float64 { return -x })
	case e.class() == decimalClass:
		return mapDecimals(e.typ, e, func(n *big.Int) { n.Neg(n) })
	}
	return nil, fmt.Errorf("negating %s is not supported", e.typ)
}

func mapFloats(e *expr, f func(float64) float64) (*expr, error) {
	return strict(e.typ, func(_ *frame, out *vector, in []vector) { out.floats = mapped(in[0].floats, f) }, e)
}
