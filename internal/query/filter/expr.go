package filter

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

var (
	boolType    = arrow.FixedWidthTypes.Boolean
	int32Type   = arrow.PrimitiveTypes.Int32
	int64Type   = arrow.PrimitiveTypes.Int64
	uint64Type  = arrow.PrimitiveTypes.Uint64
	float32Type = arrow.PrimitiveTypes.Float32
	float64Type = arrow.PrimitiveTypes.Float64
	stringType  = arrow.BinaryTypes.String
)

// expr is a typed expression.
type expr struct {
	typ  arrow.DataType
	eval func(*frame) vector

	// The rest is what else is known of it. constant has one row.
	constant *vector
	column   string
	// nested marks a column that is a struct's field.
	nested bool
	// isJSON marks stored documents, and underKey the values of one key of a column of them.
	isJSON   bool
	underKey jsonKey
	// items are the constants of a list that is written out. Only there are they not nil.
	items []*expr
	// test is set for a condition that depends on just one stored value.
	test *test
	// whenTrue is set for other conditions of which an index can find the true rows.
	whenTrue *Lookup
	// operands are set for AND, OR and NOT, which form tells apart.
	form     form
	operands []*expr
	// steps counts the operations of one evaluation, some of which repeat an operand.
	steps int
	// wholeDecimal marks an integer that Lance holds as a decimal.
	wholeDecimal bool
	// isCast marks the result of a cast, which Lance may undo to compare it with a constant.
	isCast bool
	// isNanosecondYear marks the year of a timestamp in nanoseconds.
	isNanosecondYear bool
	// hasOffset marks a timestamp literal that is an instant in any zone.
	hasOffset bool
}

func (e *expr) class() class { return classOf(e.typ) }

// isStored reports whether an index may hold the expression's values.
func (e *expr) isStored() bool { return e.column != "" || e.underKey != jsonKey{} }

func (e *expr) isInstant() bool { return e.class() == dateClass || e.class() == timestampClass }

func (e *expr) isNullConstant() bool { return e.constant != nil && e.constant.isNull(0) }

// frame is one evaluation.
type frame struct {
	rows    int
	columns map[string]arrow.Array
	// element and sought are what a search of lists compares.
	element, sought vector
	// settled holds, for each AND and OR under way, the rows that it has decided.
	settled []func(row int) bool
	err     error
}

// fail reports that a row has no value, unless it needs none: x != 0 guards 1 / x.
func (f *frame) fail(row int, err error) {
	if f.err == nil && !slices.ContainsFunc(f.settled, func(settled func(int) bool) bool { return settled(row) }) {
		f.err = err
	}
}

func constant(t arrow.DataType, value vector) *expr {
	return &expr{typ: t, constant: &value, eval: func(f *frame) vector { return value.repeated(f.rows) }}
}

func nullOf(t arrow.DataType) *expr {
	v := newVector(t, 1)
	v.setNull(0, 1)
	return constant(t, v)
}

func intConstant(t arrow.DataType, n int64) *expr { return constant(t, vector{ints: []int64{n}}) }
func floatConstant(t arrow.DataType, x float64) *expr {
	return constant(t, vector{floats: []float64{x}})
}
func textConstant(t arrow.DataType, s string) *expr { return constant(t, vector{texts: []string{s}}) }

// kernel fills in out, whose nulls are already marked, from its operands.
type kernel func(f *frame, out *vector, in []vector)

// strict makes an expression that is null wherever an operand is.
func strict(t arrow.DataType, k kernel, operands ...*expr) (*expr, error) {
	if slices.ContainsFunc(operands, (*expr).isNullConstant) {
		return nullOf(t), nil
	}
	return computed(t, operands, func(f *frame, out *vector, in []vector) {
		if out.truths == nil {
			out.inheritNulls(f.rows, in...)
		}
		if k(f, out, in); out.truths != nil {
			out.inheritNulls(f.rows, in...)
		}
	})
}

// computed makes an expression, and works it out at once if its operands are constant.
func computed(t arrow.DataType, operands []*expr, k kernel) (*expr, error) {
	e := &expr{typ: t, steps: stepsOver(operands), eval: func(f *frame) vector {
		out := newVector(t, f.rows)
		k(f, &out, mapped(operands, func(operand *expr) vector { return operand.eval(f) }))
		return out
	}}
	if slices.ContainsFunc(operands, func(operand *expr) bool { return operand.constant == nil }) {
		return e, nil
	}
	f := &frame{rows: 1}
	value := e.eval(f)
	return constant(t, value), f.err
}

func stepsOver(operands []*expr) int {
	steps := 1
	for _, operand := range operands {
		steps += operand.steps
	}
	return steps
}

// perRow makes a strict expression from a function of one row that can fail.
func perRow(t arrow.DataType, row func(out *vector, in []vector, i int) error, operands ...*expr) (*expr, error) {
	return strict(t, func(f *frame, out *vector, in []vector) {
		for i := 0; i < f.rows && f.err == nil; i++ {
			if out.nulls != nil && out.nulls[i] || out.truths != nil && in[0].isNull(i) {
				continue
			}
			if err := row(out, in, i); errors.Is(err, errNull) {
				out.setNull(i, f.rows)
			} else if err != nil {
				f.fail(i, err)
			}
		}
	}, operands...)
}

// errNull is how a function of one row gives null.
var errNull = errors.New("null")

// junction joins conditions with AND or OR. Tests of one column become one.
func junction(f form, operands []*expr) *expr {
	var merged []*expr
	for _, group := range groupByColumn(operands) {
		merged = append(merged, mergeTests(f, mapped(group, func(i int) *expr { return operands[i] })))
	}
	if len(merged) == 1 {
		return merged[0]
	}
	decisive := truthOf(f == orForm)
	return &expr{typ: boolType, form: f, operands: merged, steps: stepsOver(merged), eval: func(in *frame) vector {
		out := slices.Clone(merged[0].eval(in).truths)
		in.settled = append(in.settled, func(row int) bool { return out[row] == decisive })
		for _, operand := range merged[1:] {
			for i, t := range operand.eval(in).truths {
				if decisive == yes {
					out[i] = max(out[i], t)
				} else {
					out[i] = min(out[i], t)
				}
			}
		}
		in.settled = in.settled[:len(in.settled)-1]
		return vector{truths: out}
	}}
}

// groupByColumn returns the positions of conditions, in order, with the tests of
// each column together.
func groupByColumn(conditions []*expr) (groups [][]int) {
	type identity struct {
		column   string
		underKey jsonKey
		typ      arrow.Type
	}
	places := map[identity]int{}
	for i, e := range conditions {
		if e.test != nil {
			subject := identity{e.test.subject.column, e.test.subject.underKey, e.test.subject.typ.ID()}
			if place, ok := places[subject]; ok {
				groups[place] = append(groups[place], i)
				continue
			}
			places[subject] = len(groups)
		}
		groups = append(groups, []int{i})
	}
	return groups
}

// recoded maps each of a condition's three values to another.
func recoded(e *expr, to [3]truth) *expr {
	if e.test != nil {
		return e.test.recoded(to).expr()
	}
	out, _ := computed(boolType, []*expr{e}, func(_ *frame, out *vector, in []vector) {
		for i, t := range in[0].truths {
			out.truths[i] = to[t]
		}
	})
	if to[yes] == yes && to[no] != yes && to[unknown] != yes {
		out.whenTrue = e.whenTrue
	}
	return out
}

func not(e *expr) *expr {
	out := recoded(e, [3]truth{no: yes, unknown: unknown, yes: no})
	out.form, out.operands = notForm, []*expr{e}
	return out
}

func notIf(negated bool, e *expr) *expr {
	if negated {
		return not(e)
	}
	return e
}

func isNull(e *expr) *expr {
	if e.class() == boolClass {
		return recoded(e, [3]truth{unknown: yes})
	}
	return (&test{subject: e, no: everything, null: yes}).expr()
}
