package filter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// outcomes gives an operator's result for less, equal and greater.
var outcomes = map[string][3]truth{
	"=": {no, yes, no}, "==": {no, yes, no}, "!=": {yes, no, yes}, "<>": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

func compare(operator string, left, right *expr) (*expr, error) {
	outcome := outcomes[operator]
	if left.constant != nil && right.constant == nil {
		left, right, outcome[0], outcome[2] = right, left, outcome[2], outcome[0]
	}
	in, err := alike(left, right)
	if err != nil {
		return nil, err
	}
	switch left, right = in[0], in[1]; {
	case left.isNullConstant() || right.isNullConstant():
		return (&test{subject: left, null: unknown}).expr(), nil
	case right.constant == nil:
		return compareRows(outcome, left, right)
	}
	low, high, err := equalRange(left, right)
	var chosen []set
	for i, s := range [3]set{span("", low), span(low, high), {high}} {
		if outcome[i] == yes {
			chosen = append(chosen, s)
		}
	}
	return within(left, inAtLeast(1, chosen...)), err
}

// alike widens the integers among floats, rounds the floats among decimals, and
// reads the strings that a date or timestamp is compared with.
func alike(operands ...*expr) ([]*expr, error) {
	if operands[0].class() == decimalClass || operands[0].wholeDecimal || len(operands) == 2 && operands[1].class() == decimalClass {
		return floatsAsDecimals(operands)
	}
	if slices.ContainsFunc(operands, ofClass(decimalClass)) && slices.ContainsFunc(operands, ofClass(floatClass)) {
		return nil, errors.New("mixing floats and decimals in IN or BETWEEN is not supported") // Lance makes all of them decimals
	}
	operands, err := textsAsInstants(operands)
	if err != nil {
		return nil, err
	}
	var float, instant arrow.DataType
	for i, e := range operands {
		if i > 0 && e.isInstant() {
			// Lance would bring them to one type in an order that cuts some short.
			if instant != nil && !arrow.TypeEqual(instant, e.typ) {
				return nil, fmt.Errorf("mixing %s with %s in IN or BETWEEN is not supported", instant, e.typ)
			}
			if len(operands) > 2 && e.constant == nil && !arrow.TypeEqual(operands[0].typ, e.typ) {
				return nil, fmt.Errorf("mixing %s with %s in IN or BETWEEN is not supported", operands[0].typ, e.typ)
			}
			instant = e.typ
		}
		if e.class() == floatClass && (float == nil || bitWidth(e.typ) > bitWidth(float)) {
			float = e.typ
		}
	}
	isUint64 := func(e *expr) bool { return e.typ.ID() == arrow.UINT64 }
	isSigned := func(e *expr) bool { return arrow.IsSignedInteger(e.typ.ID()) }
	if float != nil && slices.ContainsFunc(operands, isUint64) && slices.ContainsFunc(operands, isSigned) {
		return nil, errors.New("mixing uint64, signed integers and floats in IN or BETWEEN is not supported") // Lance makes them decimals
	}
	widened := slices.Clone(operands)
	for i, e := range operands {
		if float != nil && e.class() == intClass {
			if widened[i], err = cast(e, float, false); err != nil {
				return nil, err
			}
		}
	}
	return widened, nil
}

func mismatch(left, right *expr) error {
	return fmt.Errorf("comparing %s with %s is not supported%s", left.typ, right.typ, literalHint(left.typ))
}

// equalRange returns the edges of the subject's values that equal a constant.
// They are the same edge if none does.
func equalRange(subject, c *expr) (low, high string, err error) {
	switch same := subject.class() == c.class(); {
	case subject.isNanosecondYear && c.class() == intClass && (c.constant.ints[0] < 1678 || c.constant.ints[0] > 2261):
		// Lance compares the timestamp with that year's bounds, which are null.
		return "", "", errors.New("the year of a timestamp in nanoseconds can only be compared with 1678 to 2261")
	case isExact(subject) && isExact(c):
		value := exactValue(c.typ, c.constant, 0)
		if scale := scaleOf(subject.typ); scale != 0 {
			value.Mul(value, powerOfTen(scale))
		}
		low, high = exactRange(subject.typ, value)
	case subject.isInstant() && c.isInstant():
		ticks, err := ticksFor(subject, c)
		if err != nil {
			return "", "", err
		}
		low, high = exactRange(subject.typ, ticks)
	case !same || c.class() == otherClass || c.class() == timeClass && !arrow.TypeEqual(subject.typ, c.typ):
		return "", "", mismatch(subject, c)
	case c.class().inTexts():
		low, high = c.constant.texts[0], after(c.constant.texts[0])
	case c.class() == floatClass && c.constant.floats[0] == 0: // an index has a key for each zero
		low, high = rankEdge(totalRank(math.Copysign(0, -1))), after(rankEdge(totalRank(0)))
	default:
		words, flip := c.constant.ranks(c.typ)
		low = rankEdge(words[0] ^ flip)
		high = after(low)
	}
	return low, high, nil
}

// exactRange is equalRange for a number of the type's smallest steps.
func exactRange(t arrow.DataType, steps *big.Rat) (low, high string) {
	floor := new(big.Int).Div(steps.Num(), steps.Denom())
	switch isDecimal := classOf(t) == decimalClass; {
	case isDecimal && floor.BitLen() < bitWidth(t):
		low = decimalText(floor)
	case t.ID() == arrow.UINT64 && floor.IsUint64():
		low = rankEdge(floor.Uint64())
	case !isDecimal && t.ID() != arrow.UINT64 && floor.IsInt64():
		low = rankEdge(uint64(floor.Int64()) ^ signBit)
	case floor.Sign() < 0:
		return "", ""
	default:
		return beyond, beyond
	}
	if !steps.IsInt() {
		return after(low), after(low)
	}
	return low, after(low)
}

// compareRows compares two values that both vary.
func compareRows(outcome [3]truth, left, right *expr) (*expr, error) {
	switch c := left.class(); {
	case isExact(left) && isExact(right) && (c != right.class() || scaleOf(left.typ) != scaleOf(right.typ)):
		return compareExactly(outcome, left, right)
	case left.isInstant() && right.isInstant() && !arrow.TypeEqual(left.typ, right.typ) && onOneClock(left.typ, right.typ):
		return compareInstants(outcome, left, right)
	case c != right.class(), c == otherClass, c == nullClass, c >= dateClass && !arrow.TypeEqual(left.typ, right.typ):
		return nil, fmt.Errorf("comparing %s with %s is not supported", left.typ, right.typ)
	case c.inTexts():
		return strict(boolType, func(_ *frame, out *vector, in []vector) {
			for i, text := range in[0].texts {
				out.truths[i] = outcome[1+strings.Compare(text, in[1].texts[i])]
			}
		}, left, right)
	}
	return strict(boolType, func(_ *frame, out *vector, in []vector) {
		as, aFlip := in[0].ranks(left.typ)
		bs, bFlip := in[1].ranks(right.typ)
		for i, a := range as {
			b := bs[i]
			order := cmp.Compare(a^aFlip, b^aFlip)
			if aFlip != bFlip && (a|b)&signBit != 0 { // one is negative, or the other above all int64s
				order = cmp.Compare(bFlip, aFlip)
			}
			out.truths[i] = outcome[1+order]
		}
	}, left, right)
}

func distinct(left, right *expr, negated bool) (*expr, error) {
	equal, err := compare("=", left, right)
	if err != nil {
		return nil, err
	}
	same := recoded(equal, [3]truth{yes: yes})
	switch {
	case left.isNullConstant():
		same = isNull(right)
	case right.isNullConstant():
		same = isNull(left)
	case left.constant == nil && right.constant == nil:
		same = junction(orForm, []*expr{same, junction(andForm, []*expr{isNull(left), isNull(right)})})
	}
	return notIf(!negated, same), nil
}

func between(value, low, high *expr, negated bool) (*expr, error) {
	in, err := alike(value, low, high)
	if err != nil {
		return nil, err
	}
	above, err := compare(">=", in[0], in[1])
	if err != nil {
		return nil, err
	}
	below, err := compare("<=", in[0], in[2])
	if err != nil {
		return nil, err
	}
	return notIf(negated, junction(andForm, []*expr{above, below})), nil
}

func inList(value *expr, list []*expr, negated bool) (*expr, error) {
	in, err := alike(slices.Insert(list, 0, value)...)
	if err != nil {
		return nil, err
	}
	t := &test{subject: in[0], null: unknown}
	var spans []set
	var others []*expr
	byBits := listedByBits(in[0], in[1:])
	for _, item := range in[1:] {
		if byBits && item.constant == nil && item.class() == floatClass {
			same, err := sameBits(t.subject, item)
			if err != nil {
				return nil, err
			}
			others = append(others, same)
			continue
		}
		if item.constant == nil || item.isNullConstant() || t.subject.isNullConstant() {
			equal, err := compare("=", t.subject, item)
			if err != nil {
				return nil, err
			}
			others = append(others, equal)
			continue
		}
		low, high, err := equalRange(t.subject, item)
		if err != nil {
			return nil, err
		}
		spans = append(spans, span(low, high))
	}
	t.yes = inAtLeast(1, spans...)
	t.no = t.yes.complement()
	return notIf(negated, junction(orForm, append(others, t.expr()))), nil
}
