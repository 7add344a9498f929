package filter

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

func literal(s *syntax) (*expr, error) {
	switch word := s.word; {
	case isNumber(word):
		return number(word, s.negated), nil
	case isQuoted(word):
		return textConstant(stringType, unquote(word)), nil
	case strings.EqualFold(word, "NULL"):
		return nullOf(arrow.Null), nil
	case word[1] == '\'':
		digits := word[2 : len(word)-1]
		data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		return textConstant(arrow.BinaryTypes.Binary, string(data)), err
	}
	return constant(boolType, vector{truths: []truth{truthOf(strings.EqualFold(s.word, "TRUE"))}}), nil
}

// number is an int64, or else a uint64, or else a float64.
func number(digits string, negated bool) *expr {
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && negated {
		return intConstant(int64Type, -n)
	} else if err == nil {
		return intConstant(int64Type, n)
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil && !negated {
		return intConstant(uint64Type, int64(n))
	}
	x, _ := strconv.ParseFloat(digits, 64) // too large is infinite
	if negated {
		x = -x
	}
	return floatConstant(float64Type, x)
}

// exactNumber returns a number that Lance compares exactly with a column of
// integers or decimals.
func exactNumber(s *syntax, e *expr, t arrow.DataType) (_ *expr, ok bool) {
	switch {
	case e.isNullConstant():
	case (classOf(t) == intClass || classOf(t) == decimalClass) && e.class() == intClass:
		return e, true
	case classOf(t) == intClass && e.class() == floatClass:
		// All that counts is which two integers it lies between.
		x := min(max(e.constant.floats[0], -0x1p70), 0x1p70)
		if math.IsNaN(x) {
			x = 0x1p70
		}
		floor, _ := big.NewFloat(math.Floor(x)).Int(nil)
		if floor.Mul(floor, big.NewInt(10)); x != math.Floor(x) {
			floor.Add(floor, big.NewInt(5))
		}
		return textConstant(&arrow.Decimal128Type{Precision: 38, Scale: 1}, decimalText(floor)), true
	case classOf(t) == decimalClass && e.class() == floatClass && s.form == literalForm:
		// Lance reads it as a float, which keeps 15 digits.
		if _, fraction, _ := strings.Cut(s.word, "."); len(s.word) <= len(".")+15 && decimalForm.MatchString(s.word) {
			text := textConstant(stringType, strconv.FormatFloat(e.constant.floats[0], 'f', -1, 64))
			exact, err := cast(text, &arrow.Decimal128Type{Precision: 38, Scale: int32(len(fraction))}, false)
			return exact, err == nil
		}
	}
	return nil, false
}

// fitLiteral gives a literal the type of a column, where Lance does.
func fitLiteral(e *expr, t arrow.DataType) (*expr, error) {
	switch from, to := e.class(), classOf(t); {
	case to == otherClass:
		return nil, fmt.Errorf("comparing a column of type %s is not supported", t)
	case t.ID() == arrow.FIXED_SIZE_BINARY && from == binaryClass && len(e.constant.texts[0]) != bitWidth(t)/8:
		return nil, fmt.Errorf("the column's values have %d bytes, and this has %d", bitWidth(t)/8, len(e.constant.texts[0]))
	case from == nullClass, from == to, from == intClass && (to == floatClass || to == decimalClass || to == timeClass):
		return cast(e, t, false)
	}
	return nil, fmt.Errorf("a literal of type %s does not suit a column of type %s%s", e.typ, t, literalHint(t))
}

func literalHint(t arrow.DataType) string {
	switch classOf(t) {
	case dateClass:
		return ": write one such as date '2024-01-31'"
	case timestampClass:
		return ": write one such as timestamp '2024-01-31 12:00:00'"
	case decimalClass:
		return ": write one such as decimal(9,2) '1.50'"
	case binaryClass:
		return ": write one such as X'00FF'"
	}
	return ""
}

// integer returns row i of a vector of integers.
func integer(t arrow.DataType, v *vector, i int) *big.Int {
	if t.ID() == arrow.UINT64 {
		return new(big.Int).SetUint64(uint64(v.ints[i]))
	}
	return big.NewInt(v.ints[i])
}

// intRange returns the least and greatest value of a type that is held in ints.
func intRange(t arrow.DataType) (low int64, high uint64) {
	unused := 64 - bitWidth(t)
	if arrow.IsUnsignedInteger(t.ID()) {
		return 0, math.MaxUint64 >> unused
	}
	return math.MinInt64 >> unused, math.MaxInt64 >> unused
}

const decimalBytes = 32

var decimalBias = new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes-1)

// decimalText returns an unscaled decimal as bytes that order as the numbers do.
func decimalText(unscaled *big.Int) string {
	return string(new(big.Int).Add(unscaled, decimalBias).FillBytes(make([]byte, decimalBytes)))
}

// unscaledOf gives any number for the empty text of a null.
func unscaledOf(text string) *big.Int {
	n := new(big.Int).SetBytes([]byte(text))
	return n.Sub(n, decimalBias)
}

func powerOfTen(exponent int32) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil))
	if exponent < 0 {
		power.Inv(power)
	}
	return power
}

// scaleOf returns a decimal type's digits after the point, and 0 for an integer type.
func scaleOf(t arrow.DataType) int32 {
	if decimal, ok := t.(arrow.DecimalType); ok {
		return decimal.GetScale()
	}
	return 0
}

// exactValue returns row i of a vector of integers or decimals.
func exactValue(t arrow.DataType, v *vector, i int) *big.Rat {
	if v.texts == nil {
		return new(big.Rat).SetInt(integer(t, v, i))
	}
	value := new(big.Rat).SetInt(unscaledOf(v.texts[i]))
	return value.Quo(value, powerOfTen(scaleOf(t)))
}
