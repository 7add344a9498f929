package filter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

var errDecimalOverflow = errors.New("the filter's result is too large for its decimal type")

// decimalShape is the digits of a decimal type before and after the point.
type decimalShape struct {
	whole, scale int32
	wide         bool
}

// shapeOf returns that of the decimal which Lance turns a number into.
func shapeOf(t arrow.DataType) decimalShape {
	switch classOf(t) {
	case decimalClass:
		return decimalShape{t.(arrow.DecimalType).GetPrecision() - scaleOf(t), scaleOf(t), t.ID() == arrow.DECIMAL256}
	case floatClass:
		digits := map[int]int32{16: 3, 32: 7, 64: 15}[bitWidth(t)]
		return decimalShape{whole: digits, scale: digits}
	}
	return decimalShape{whole: map[int]int32{8: 3, 16: 5, 32: 10, 64: 20}[bitWidth(t)]}
}

func (s decimalShape) with(other decimalShape) decimalShape {
	return decimalShape{max(s.whole, other.whole), max(s.scale, other.scale), s.wide || other.wide}
}

func (s decimalShape) mostDigits() int32 {
	if s.wide {
		return 76
	}
	return 38
}

func (s decimalShape) dataType() arrow.DataType {
	precision := min(s.whole+s.scale, s.mostDigits())
	if s.wide {
		return &arrow.Decimal256Type{Precision: precision, Scale: s.scale}
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: s.scale}
}

// unscaled returns row i of a vector of integers or decimals, without the point.
func unscaled(t arrow.DataType, v *vector, i int) *big.Int {
	if v.texts == nil {
		return integer(t, v, i)
	}
	return unscaledOf(v.texts[i])
}

// decimalArithmetic takes decimals and integers. It is exact, except that a
// quotient is cut off four digits after the dividend's last.
func decimalArithmetic(operator string, left, right *expr) (*expr, error) {
	a, b := shapeOf(left.typ), shapeOf(right.typ)
	result := a.with(b)
	aShift, bShift := result.scale-a.scale, result.scale-b.scale
	switch operator {
	case "+", "-":
		result.whole++
	case "*":
		result.whole, result.scale, aShift, bShift = a.whole+b.whole+1, a.scale+b.scale, 0, 0
	case "/":
		result.whole, result.scale, aShift, bShift = a.whole+b.scale, a.scale+4, b.scale+4, 0
	default:
		result.whole = min(a.whole, b.whole)
	}
	mixesWidths := left.class() == right.class() && a.wide != b.wide
	if a.scale < 0 || b.scale < 0 || result.scale > result.mostDigits() || mixesWidths {
		return nil, fmt.Errorf("%s %s %s is not supported: CAST both to double", left.typ, operator, right.typ)
	}
	if operator == "%" && a.scale > 0 && right.constant != nil && exactValue(right.typ, right.constant, 0).Cmp(big.NewRat(1, 1)) == 0 {
		return nil, errors.New("a decimal % 1 is not supported: write x - floor(x)") // Lance may take it for 0
	}
	t, aFactor, bFactor := result.dataType(), powerOfTen(aShift).Num(), powerOfTen(bShift).Num()
	smallFactors := aFactor.BitLen() < smallBits && bFactor.BitLen() < smallBits
	return perRow(t, func(out *vector, in []vector, i int) error {
		if smallFactors {
			x, xIsSmall := smallUnscaled(&in[0], i, aFactor.Int64())
			y, yIsSmall := smallUnscaled(&in[1], i, bFactor.Int64())
			if xIsSmall && yIsSmall && y != 0 && (x >= 0 || left.typ.ID() != arrow.UINT64) && (y > 0 || right.typ.ID() != arrow.UINT64) {
				out.texts[i] = smallDecimalText(smallArithmetic(operator[0], x, y))
				return nil
			}
		}
		x, y := unscaled(left.typ, &in[0], i), unscaled(right.typ, &in[1], i)
		x.Mul(x, aFactor)
		switch y.Mul(y, bFactor); {
		case operator == "+":
			x.Add(x, y)
		case operator == "-":
			x.Sub(x, y)
		case operator == "*":
			x.Mul(x, y)
		case y.Sign() == 0:
			return errDivision
		case operator == "/":
			x.Quo(x, y)
		default:
			x.Rem(x, y)
		}
		return setDecimal(t, out, i, x)
	}, left, right)
}

// smallBits is the size of the numbers whose product fits an int64. Most decimals are
// that small, and need no big.Int.
const smallBits = 31

// The starts of the texts of decimals that fit in 64 bits.
var positiveStart, negativeStart = "\x80" + strings.Repeat("\x00", decimalBytes-9), "\x7f" + strings.Repeat("\xff", decimalBytes-9)

// smallUnscaled is [unscaled] times a small factor, if that is small too.
func smallUnscaled(v *vector, i int, factor int64) (n int64, isSmall bool) {
	switch {
	case v.texts == nil:
		n = v.ints[i]
	case v.texts[i] == "": // the row failed, and needs no value
		return 0, false
	default:
		start, end := v.texts[i][:len(positiveStart)], v.texts[i][len(positiveStart):]
		if n = int64(binary.BigEndian.Uint64([]byte(end))); n >= 0 && start != positiveStart || n < 0 && start != negativeStart {
			return 0, false
		}
	}
	const limit = 1 << smallBits
	return n * factor, -limit < n && n < limit && -limit < n*factor && n*factor < limit
}

func smallDecimalText(n int64) string {
	text := append(make([]byte, 0, decimalBytes), positiveStart...)
	if n < 0 {
		copy(text, negativeStart)
	}
	return view(binary.BigEndian.AppendUint64(text, uint64(n)))
}

func smallArithmetic(operator byte, x, y int64) int64 {
	switch operator {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '/':
		return x / y
	}
	return x % y
}

func setDecimal(t arrow.DataType, out *vector, i int, n *big.Int) error {
	if n.BitLen() >= bitWidth(t) {
		return errDecimalOverflow
	}
	out.texts[i] = decimalText(n)
	return nil
}

// mapDecimals lets change alter each unscaled value.
func mapDecimals(t arrow.DataType, e *expr, change func(n *big.Int)) (*expr, error) {
	return perRow(t, func(out *vector, in []vector, i int) error {
		n := unscaledOf(in[0].texts[i])
		change(n)
		return setDecimal(t, out, i, n)
	}, e)
}

func decimalAbs(e *expr) (*expr, error) { return mapDecimals(e.typ, e, func(n *big.Int) { n.Abs(n) }) }

type rounding uint8

const (
	down rounding = iota
	up
	nearest // with halves away from zero
)

// roundDecimal keeps some digits after the point, in a decimal of the given scale.
func roundDecimal(e *expr, digits int32, mode rounding, scale int32) (*expr, error) {
	shape := shapeOf(e.typ)
	if shape.scale < 0 {
		return nil, errTypes
	} else if digits >= shape.scale {
		return e, nil
	}
	step, back := powerOfTen(shape.scale-digits).Num(), powerOfTen(scale-digits).Num()
	half, almost := new(big.Int).Rsh(step, 1), new(big.Int).Sub(step, big.NewInt(1))
	shape.whole, shape.scale = shape.whole+shape.scale-scale, scale
	return mapDecimals(shape.dataType(), e, func(n *big.Int) {
		switch {
		case mode == down:
			n.Div(n, step)
		case mode == up:
			n.Div(n.Add(n, almost), step)
		case n.Sign() < 0:
			n.Quo(n.Sub(n, half), step)
		default:
			n.Quo(n.Add(n, half), step)
		}
		n.Mul(n, back)
	})
}

// floatsAsDecimals rounds the floats among numbers, as Lance does where one is a decimal.
func floatsAsDecimals(numbers []*expr) (converted []*expr, err error) {
	var shape decimalShape
	for _, e := range numbers {
		if ofClass(intClass, floatClass, decimalClass)(e) {
			shape = shape.with(shapeOf(e.typ))
		}
	}
	converted = make([]*expr, len(numbers))
	for i, e := range numbers {
		if converted[i] = e; e.class() != floatClass {
			continue
		}
		if shape.scale > 22 { // beyond which a power of ten is no exact float
			return nil, fmt.Errorf("comparing %s with a decimal of scale %d is not supported", e.typ, shape.scale)
		}
		if converted[i], err = cast(e, shape.dataType(), false); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// compareExactly compares integers and decimals of any scales.
func compareExactly(outcome [3]truth, left, right *expr) (*expr, error) {
	scale := max(scaleOf(left.typ), scaleOf(right.typ))
	aFactor, bFactor := powerOfTen(scale-scaleOf(left.typ)).Num(), powerOfTen(scale-scaleOf(right.typ)).Num()
	return strict(boolType, func(f *frame, out *vector, in []vector) {
		for i := range f.rows {
			x, y := unscaled(left.typ, &in[0], i), unscaled(right.typ, &in[1], i)
			out.truths[i] = outcome[1+x.Mul(x, aFactor).Cmp(y.Mul(y, bFactor))]
		}
	}, left, right)
}
