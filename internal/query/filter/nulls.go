package filter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

func isValid(in []*expr) (*expr, error) { return not(isNull(in[0])), nil }

func coalesce(in []*expr) (*expr, error) {
	return chooser(in, func(_ arrow.DataType, in []vector, i int) int {
		return slices.IndexFunc(in, func(v vector) bool { return !v.isNull(i) })
	})
}

// ifNull takes the types that Lance does not first turn into others.
func ifNull(in []*expr) (*expr, error) {
	for _, e := range in {
		if !ofClass(nullClass, boolClass, intClass, floatClass, stringClass)(e) || e.typ.ID() == arrow.FLOAT16 {
			return nil, errTypes
		}
	}
	return coalesce(in)
}

// extreme makes greatest for 1, and least for -1.
func extreme(direction int) builder {
	return func(in []*expr) (*expr, error) {
		return chooser(in, func(t arrow.DataType, in []vector, i int) int {
			best := -1
			for j := range in {
				if !in[j].isNull(i) && (best < 0 || storedOrder(t, &in[j], &in[best], i) == direction) {
					best = j
				}
			}
			return best
		})
	}
}

func nullIf(in []*expr) (*expr, error) {
	return chooser(in, func(t arrow.DataType, in []vector, i int) int {
		if in[0].isNull(i) || !in[1].isNull(i) && storedOrder(t, &in[0], &in[1], i) == 0 {
			return -1
		}
		return 0
	})
}

// chooser gives each row the value of the operand that choose names, or null for -1.
func chooser(in []*expr, choose func(t arrow.DataType, in []vector, i int) int) (*expr, error) {
	t, in, err := unify(in...)
	if err != nil {
		return nil, err
	}
	return computed(t, in, func(f *frame, out *vector, in []vector) {
		for i := range f.rows {
			if chosen := choose(t, in, i); chosen < 0 {
				out.setNull(i, f.rows)
			} else {
				out.copyValue(i, &in[chosen], i)
			}
		}
	})
}

// storedOrder compares row i of two vectors of one type. Unlike Lance's operators,
// these functions go by the sign of a zero or a NaN too.
func storedOrder(t arrow.DataType, a, b *vector, i int) int {
	switch {
	case a.truths != nil:
		return cmp.Compare(a.truths[i], b.truths[i])
	case a.floats != nil:
		return cmp.Compare(totalRank(a.floats[i]), totalRank(b.floats[i]))
	case a.texts != nil:
		return strings.Compare(a.texts[i], b.texts[i])
	case t.ID() == arrow.UINT64:
		return cmp.Compare(uint64(a.ints[i]), uint64(b.ints[i]))
	}
	return cmp.Compare(a.ints[i], b.ints[i])
}
