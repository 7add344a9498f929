package filter

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// Functions such as exp, ln and sin are left out. Lance takes them from the system's C
// library, whose last bit may differ from Go's, and that can decide a comparison.

func abs(in []*expr) (*expr, error) {
	switch e := in[0]; {
	case e.class() == floatClass:
		return mapFloats(e, math.Abs)
	case e.class() == decimalClass:
		return decimalAbs(e)
	case arrow.IsUnsignedInteger(e.typ.ID()):
		return e, nil
	}
	low, _ := intRange(in[0].typ)
	return perRow(in[0].typ, func(out *vector, in []vector, i int) error {
		if out.ints[i] = max(in[0].ints[i], -in[0].ints[i]); in[0].ints[i] == low {
			return errOverflow
		}
		return nil
	}, in...)
}

// asFloat returns a number as the functions on floats see it: a float32, or else a float64.
func asFloat(e *expr) (*expr, error) {
	switch {
	case e.class() == decimalClass || e.wholeDecimal:
		return nil, errTypes
	case e.typ.ID() == arrow.FLOAT32:
		return e, nil
	}
	return cast(e, float64Type, false)
}

func floatFunction(f func(float64) float64) builder {
	return func(in []*expr) (*expr, error) {
		e, err := asFloat(in[0])
		if err != nil {
			return nil, err
		}
		return mapFloats(e, f)
	}
}

func floatTest(holds func(float64) bool) builder {
	return func(in []*expr) (*expr, error) {
		e, err := cast(in[0], float64Type, false)
		if err != nil {
			return nil, err
		}
		return simple(boolType, []*expr{e}, func(out *vector, in []vector, i int) { out.truths[i] = truthOf(holds(in[0].floats[i])) })
	}
}

func rounder(f func(float64) float64, mode rounding) builder {
	return func(in []*expr) (*expr, error) {
		if in[0].class() == decimalClass {
			return roundDecimal(in[0], 0, mode, scaleOf(in[0].typ))
		}
		return floatFunction(keepingNaN(f))(in)
	}
}

// keepingNaN passes a NaN on with its payload, by which Lance orders NaNs.
func keepingNaN(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		if math.IsNaN(x) {
			return x
		}
		return f(x)
	}
}

func truncate(x float64) float64 {
	if x == 0 {
		return 0
	}
	return keepingNaN(math.Trunc)(x)
}

func signum(x float64) float64 {
	switch {
	case math.IsNaN(x):
		return plainNaN
	case x == 0:
		return 0
	}
	return math.Copysign(1, x)
}

// mostDigits keeps the power of ten exact, even as a float32.
const mostDigits = 10

func round(in []*expr) (*expr, error) {
	var digits int64
	if len(in) > 1 {
		digits = in[1].constant.ints[0]
	}
	switch e := in[0]; {
	case digits > mostDigits || digits < 0 && (e.class() != floatClass || digits < -mostDigits):
		return nil, fmt.Errorf("round of %s to %d digits is not supported", e.typ, digits)
	case e.class() == decimalClass:
		return roundDecimal(e, int32(digits), nearest, min(int32(digits), scaleOf(e.typ)))
	case e.class() == intClass:
		return e, nil
	}
	narrow := in[0].typ.ID() == arrow.FLOAT32
	factor := math.Pow10(int(max(digits, -digits)))
	if digits < 0 {
		factor = rounded(1/factor, narrow)
	}
	return floatFunction(keepingNaN(func(x float64) float64 {
		return rounded(math.Round(rounded(x*factor, narrow))/factor, narrow)
	}))(in)
}

func squareRoot(in []*expr) (*expr, error) {
	e, err := asFloat(in[0])
	if err != nil {
		return nil, err
	}
	return perRow(e.typ, func(out *vector, in []vector, i int) error {
		if in[0].floats[i] < 0 {
			return errors.New("the filter takes the square root of a negative number")
		}
		out.floats[i] = rounded(math.Sqrt(in[0].floats[i]), e.typ.ID() == arrow.FLOAT32)
		return nil
	}, e)
}

// power gives only results that a float holds exactly, on which all libraries agree.
func power(in []*expr) (*expr, error) {
	return perRow(float64Type, func(out *vector, in []vector, i int) error {
		base, exponent := in[0].ints[i], in[1].ints[i]
		if out.floats[i] = math.Pow(float64(base), float64(exponent)); exponent < 0 || exponent > 1<<53 || math.Abs(out.floats[i]) > 1<<53 {
			return fmt.Errorf("power(%d, %d) is not supported: the result must be an integer of at most 2^53", base, exponent)
		}
		return nil
	}, in...)
}

func pi([]*expr) (*expr, error) { return floatConstant(float64Type, math.Pi), nil }

func nanValue(in []*expr) (*expr, error) {
	if in[0].class() != floatClass || in[1].class() == decimalClass || in[0].typ.ID() != arrow.FLOAT64 && in[1].class() != floatClass {
		return nil, errTypes
	}
	return chooser(in, func(_ arrow.DataType, in []vector, i int) int {
		switch {
		case in[0].isNull(i), math.IsNaN(in[0].floats[i]) && in[1].isNull(i):
			return -1
		case math.IsNaN(in[0].floats[i]):
			return 1
		}
		return 0
	})
}
