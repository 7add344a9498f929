package filter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

func isList(t arrow.DataType) bool {
	return t.ID() == arrow.LIST || t.ID() == arrow.LARGE_LIST || t.ID() == arrow.FIXED_SIZE_LIST
}

var errWrittenList = errors.New("a list that is written out is supported only in array_has_any, and second in array_has_all; " +
	"to look a value up, use IN")

// makeList makes a list that is written out, which only the functions that read its items take.
func makeList(in []*expr) (*expr, error) {
	if slices.ContainsFunc(in, func(e *expr) bool { return e.constant == nil || e.isNullConstant() }) {
		return nil, errors.New("a list that is written out must hold constants, and no NULL")
	}
	t, items, err := unify(in...)
	if err != nil {
		return nil, err
	}
	return &expr{typ: arrow.ListOf(t), items: items, eval: func(f *frame) vector { return newVector(arrow.Null, f.rows) }}, nil
}

// elementField returns that of a list that is stored in the table.
func elementField(list *expr) (arrow.Field, error) {
	if list.items != nil {
		return arrow.Field{}, errWrittenList
	}
	return list.typ.(arrow.ListLikeType).ElemField(), nil
}

// bounds returns where the elements of row i lie in their array. A null has none.
func (v *vector) bounds(i int) (start, end int64) {
	if v.isNull(i) {
		return 0, 0
	}
	return v.source.(array.ListLike).ValueOffsets(v.position(i))
}

func (v *vector) elements() arrow.Array {
	if v.source == nil { // all rows are null
		return nil
	}
	return v.source.(array.ListLike).ListValues()
}

// element counts from 1, or back from -1. Beyond either end it is null.
func element(in []*expr) (*expr, error) {
	field, err := elementField(in[0])
	if err != nil {
		return nil, err
	}
	return picked(field, in, func(f *frame, in []vector) (arrow.Array, []int) {
		return in[0].elements(), generated(f.rows, func(i int) int {
			switch start, end := in[0].bounds(i); {
			case in[1].isNull(i):
			case in[1].ints[i] > 0 && in[1].ints[i] <= end-start:
				return int(start + in[1].ints[i] - 1)
			case in[1].ints[i] < 0 && in[1].ints[i] >= start-end:
				return int(end + in[1].ints[i])
			}
			return -1
		})
	})
}

// member returns a field of a struct that is an element of a list.
func member(parent *expr, name string) (*expr, error) {
	t, isStruct := parent.typ.(*arrow.StructType)
	if !isStruct || len(t.FieldIndices(name)) != 1 {
		return nil, fmt.Errorf("this is of type %s, and has no field %q", parent.typ, name)
	}
	at := t.FieldIndices(name)[0]
	return picked(t.Field(at), []*expr{parent}, func(f *frame, in []vector) (arrow.Array, []int) {
		var values arrow.Array
		if in[0].source != nil {
			values = in[0].source.(*array.Struct).Field(at)
		}
		return values, generated(f.rows, func(i int) int {
			if in[0].isNull(i) {
				return -1
			}
			return in[0].position(i)
		})
	})
}

// picked makes an expression of the values at some positions of a field's array, where -1 is null.
func picked(field arrow.Field, in []*expr, locate func(*frame, []vector) (arrow.Array, []int)) (*expr, error) {
	if isBlob(field) {
		return nil, errors.New("a blob inside a list is not supported")
	}
	e := valueOf(field)
	e.steps, e.eval = stepsOver(in), func(f *frame) vector {
		values, positions := locate(f, mapped(in, func(operand *expr) vector { return operand.eval(f) }))
		return loadAt(e.typ, values, positions)
	}
	return e, nil
}

func listLength(in []*expr) (*expr, error) {
	if _, err := elementField(in[0]); err != nil {
		return nil, err
	} else if len(in) > 1 && in[1].constant.ints[0] != 1 {
		return nil, errors.New("array_length is supported only for dimension 1")
	}
	return simple(uint64Type, in[:1], func(out *vector, in []vector, i int) {
		start, end := in[0].bounds(i)
		out.ints[i] = end - start
	})
}

func cardinality(in []*expr) (*expr, error) {
	if isList(in[0].typ.(arrow.ListLikeType).Elem()) {
		return nil, errTypes
	}
	return listLength(in)
}

func listIsEmpty(in []*expr) (*expr, error) {
	length, err := listLength(in)
	if err != nil {
		return nil, err
	}
	return compare("=", length, intConstant(int64Type, 0))
}

func listHas(in []*expr) (*expr, error) {
	if in[1].constant == nil && (in[1].class() == floatClass || classOf(in[0].typ.(arrow.ListLikeType).Elem()) == floatClass) {
		return nil, errTypes // Lance may tell the signs of zeros and NaNs apart
	} else if in[1].isNullConstant() {
		return nullOf(boolType), nil
	}
	return hasAnyOf(in[0], in[1:])
}

func listHasAny(in []*expr) (*expr, error) {
	if in[1].items == nil {
		in[0], in[1] = in[1], in[0]
	}
	if err := checkItems(in[1]); err != nil {
		return nil, err
	} else if len(in[1].items) == 0 { // even for a null list
		return constant(boolType, vector{truths: []truth{no}}), nil
	}
	return hasAnyOf(in[0], in[1].items)
}

func listHasAll(in []*expr) (_ *expr, err error) {
	if err := checkItems(in[1]); err != nil {
		return nil, err
	} else if len(in[1].items) == 0 { // even for a null list
		return constant(boolType, vector{truths: []truth{yes}}), nil
	}
	each := make([]*expr, len(in[1].items))
	for i := range each {
		if each[i], err = hasAnyOf(in[0], in[1].items[i:i+1]); err != nil {
			return nil, err
		}
	}
	return junction(andForm, each), nil
}

func checkItems(list *expr) error {
	if list.items == nil {
		return errors.New("comparing two stored lists is not supported: write the second out, as in ['a', 'b']")
	}
	if slices.ContainsFunc(list.items, func(e *expr) bool { return e.class() == floatClass && hasTwin(e.constant.floats[0]) }) {
		return errors.New("a float that is zero or NaN is not supported in this list: use array_has") // Lance goes by its sign here
	}
	return nil
}

// hasAnyOf tests whether a list has an element that equals one of some constants,
// or one value that varies. All are of one class.
func hasAnyOf(list *expr, values []*expr) (*expr, error) {
	field, err := elementField(list)
	if err != nil {
		return nil, err
	}
	// The test runs in a frame of its own, with a row for each element.
	subject, operands := valueOf(field), []*expr{list}
	subject.eval = func(f *frame) vector { return f.element }
	if !canBeElement(subject, values[0]) || isBlob(field) {
		return nil, errTypes
	}
	if values[0].constant == nil {
		operands = append(operands, values[0])
		values = []*expr{{typ: values[0].typ, eval: func(f *frame) vector { return f.sought }}}
	}
	equal, err := inList(subject, slices.Clone(values), false)
	if err != nil {
		return nil, err
	}
	e, err := strict(boolType, func(f *frame, out *vector, in []vector) {
		var count int64
		for i := range f.rows {
			start, end := in[0].bounds(i)
			count += end - start
		}
		positions, owners := make([]int, 0, count), make([]int, 0, count)
		for i := range f.rows {
			for at, end := in[0].bounds(i); at < end; at++ {
				positions, owners = append(positions, int(at)), append(owners, i)
			}
		}
		inner := &frame{rows: len(owners), element: loadAt(subject.typ, in[0].elements(), positions)}
		if len(in) > 1 {
			inner.sought = in[1].at(operands[1].typ, owners)
		}
		for j, t := range equal.eval(inner).truths {
			if t == yes {
				out.truths[owners[j]] = yes
			}
		}
		if f.err == nil {
			f.err = inner.err
		}
	}, operands...)
	if err == nil && list.column != "" && len(operands) == 1 {
		e.narrowToLabels(list.column, subject, values)
	}
	return e, err
}

func canBeElement(subject, value *expr) bool {
	isNumber := func(e *expr) bool {
		return ofClass(intClass, floatClass)(e) && e.typ.ID() != arrow.FLOAT16 && !e.wholeDecimal
	}
	switch c := subject.class(); {
	case c <= nullClass:
		return false
	case c == stringClass, c == binaryClass:
		return c == value.class()
	}
	return isNumber(subject) && isNumber(value) || arrow.TypeEqual(subject.typ, value.typ)
}

// narrowToLabels says that e is true for just the lists that have one of the constants.
func (e *expr) narrowToLabels(column string, subject *expr, constants []*expr) {
	spans := make([]set, len(constants))
	for i, c := range constants {
		low, high, err := equalRange(subject, c)
		if err != nil || c.class() == floatClass { // integers are compared as floats then
			return
		}
		spans[i] = span(low, high)
	}
	if ranges, ok := rangesOf(subject.typ, inAtLeast(1, spans...)); ok {
		e.whenTrue = &Lookup{Column: column, Predicate: indexkind.HasLabel{Labels: ranges}}
	}
}
