package filter

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/suggest"
)

// parameter is what a function takes in one place.
type parameter struct {
	accepts func(*expr) bool
	// null is the type that a bare NULL gets. Without one it is passed on as it is.
	null       arrow.DataType
	isConstant bool
}

var (
	aText         = parameter{accepts: ofClass(stringClass), null: stringType}
	aConstantText = parameter{accepts: ofClass(stringClass), isConstant: true}
	anInteger     = parameter{accepts: func(e *expr) bool { return e.class() == intClass && e.typ.ID() != arrow.UINT64 }, null: int64Type}
)

var parameters = map[string]parameter{
	"value":  {accepts: func(*expr) bool { return true }},
	"number": {accepts: ofClass(intClass, floatClass, decimalClass), null: float64Type},
	"time":   {accepts: (*expr).isInstant},
	"list":   {accepts: func(e *expr) bool { return isList(e.typ) }},
	"json":   {accepts: func(e *expr) bool { return e.isJSON }},
	"key":    {accepts: ofClass(stringClass, intClass), isConstant: true},

	"integer": anInteger, "count": anInteger, "position": anInteger,
	"digits": {accepts: anInteger.accepts, isConstant: true}, "dimension": {accepts: anInteger.accepts, isConstant: true},
	"text": aText, "part": aText, "characters": aText, "separator": aText, "replacement": aText, "words": aText,
	"pattern": aConstantText, "flags": aConstantText, "unit": aConstantText, "path": aConstantText, "type": aConstantText,
}

func ofClass(classes ...class) func(*expr) bool {
	return func(e *expr) bool { return slices.Contains(classes, e.class()) }
}

var functionsByName = sync.OnceValue(func() map[string]function {
	named := map[string]function{}
	for _, family := range functions {
		for _, f := range family.members {
			for name := range strings.FieldsSeq(f.names) {
				named[name] = f
			}
		}
	}
	return named
})

// insteadOf has what to write for functions that people know from other databases.
var insteadOf = map[string]string{"extract": "date_part", "trim": "btrim", "position": "strpos", "date": "to_date"}

func functionNamed(name string) (function, error) {
	f, ok := functionsByName()[name]
	if ok {
		return f, nil
	}
	other, isNear := insteadOf[name]
	if !isNear {
		other, isNear = suggest.Nearest(name, slices.Sorted(maps.Keys(functionsByName())))
	}
	if isNear {
		return f, fmt.Errorf("function %.60q is not supported; did you mean %q?", name, other)
	}
	return f, fmt.Errorf("function %.60q is not supported; docs/filters.md lists those that are", name)
}

// parametersFor names the parameter of each of n arguments.
func (f function) parametersFor(n int) (names []string, fits bool) {
	takes, repeats := strings.CutSuffix(f.takes, ", ...")
	required := 0
	for word := range strings.FieldsSeq(takes) {
		if names = append(names, strings.Trim(word, "[],")); word[0] != '[' {
			required++
		}
	}
	for repeats && len(names) < n {
		names = append(names, names[len(names)-1])
	}
	return names, required <= n && n <= len(names)
}

// parsedByLance are the calls whose arguments Lance reads as it does the rest of a filter.
var parsedByLance = []string{"is_valid", "ceil", "floor", "substr", "substring"}

func (b binder) call(s *syntax) (*expr, error) {
	f, err := functionNamed(s.word)
	if err != nil {
		return nil, err
	}
	if s.hasKeywords && !strings.HasPrefix(s.word, "substr") {
		return nil, fmt.Errorf("%s takes commas between its arguments", s.word)
	}
	b.outermost, b.inCall = false, b.inCall || !slices.Contains(parsedByLance, s.word)
	b.nullTest = s.word == "is_valid" && len(s.operands) == 1 && s.operands[0].form == columnForm
	return b.apply(f, s)
}

// apply binds the operands of s as the arguments of f.
func (b binder) apply(f function, s *syntax) (*expr, error) {
	names, fits := f.parametersFor(len(s.operands))
	if !fits {
		return nil, fmt.Errorf("%s does not take %d arguments: write %[1]s(%[3]s)", s.word, len(s.operands), f.takes)
	}
	in, err := bindAll(s.operands, b.bind)
	if err != nil {
		return nil, err
	}
	for i, e := range in {
		switch p := parameters[names[i]]; {
		case e.class() == nullClass && p.null != nil:
			in[i] = nullOf(p.null)
		case !p.accepts(e):
			return nil, errorAt(s.operands[i].at, "%s does not take %s as its %s", s.word, e.typ, names[i])
		case p.isConstant && (e.constant == nil || e.isNullConstant()):
			return nil, errorAt(s.operands[i].at, "the %s of %s must be a constant, and not null", names[i], s.word)
		}
	}
	e, err := f.build(in)
	if errors.Is(err, errTypes) {
		return nil, fmt.Errorf("%s of %s is not supported", s.word, strings.Join(mapped(in, func(e *expr) string { return e.typ.String() }), " and "))
	}
	return e, err
}

// errTypes is how a function refuses the types of its arguments.
var errTypes = errors.New("these types are not supported")

// simple makes a strict expression from a function of one row that cannot fail.
func simple(t arrow.DataType, in []*expr, row func(out *vector, in []vector, i int)) (*expr, error) {
	if slices.ContainsFunc(in, ofClass(nullClass)) {
		return nullOf(t), nil
	}
	return strict(t, func(f *frame, out *vector, in []vector) {
		for i := range f.rows {
			row(out, in, i)
		}
	}, in...)
}
