package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/suggest"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// binder gives syntax its types.
type binder struct {
	schema *arrow.Schema
	// columns collects the paths that are read.
	columns *[]string
	// revised is set on meeting anything that [isRevised].
	revised *bool
	// outermost holds under nothing but AND, OR, NOT, IS TRUE and IS FALSE. Only there
	// does Lance give a literal the type of the column beside it; elsewhere both are widened.
	outermost bool
	// nullTest holds for a column that is only tested for null.
	nullTest bool
	// inCall holds among a function's arguments, where letter case matters.
	inCall bool
}

// bind places any error at the innermost syntax that it concerns.
func (b binder) bind(s *syntax) (*expr, error) {
	e, err := b.build(s)
	if err == nil && e.steps > maxSteps {
		err = fmt.Errorf("this takes more than the limit of %d operations for each row", maxSteps)
	}
	*b.revised = *b.revised || err == nil && b.isRevised(s, e)
	return e, placed(s, err)
}

// isRevised covers all that the first release reads with another meaning. What it refuses does not count.
func (b binder) isRevised(s *syntax, e *expr) bool {
	switch {
	case e.class() == floatClass, e.hasOffset, scaleOf(e.typ) < 0:
		return true
	case s.form == castForm:
		return s.word == "TRY_CAST" && isExact(e) || b.inCall && e.class() == timestampClass
	}
	return s.form == literalForm && unquote(s.word) == ".*"
}

func placed(s *syntax, err error) error {
	if _, located := errors.AsType[*textError](err); err == nil || located {
		return err
	}
	return errorAt(s.at, "%v", err)
}

func (b binder) condition(s *syntax) (*expr, error) {
	if s.form == callForm && s.word == "regexp_match" && !b.inCall {
		renamed := *s
		renamed.word = "regexp_like"
		e, err := b.bind(&renamed)
		if err != nil {
			return nil, err
		}
		return recoded(e, [3]truth{yes: yes}), nil
	}
	e, err := b.bind(s)
	switch {
	case err != nil:
		return nil, err
	case e.class() == nullClass:
		return nullOf(boolType), nil
	case e.class() != boolClass:
		return nil, errorAt(s.at, "a condition is needed here, and this is of type %s", e.typ)
	case e.isStored():
		return within(e, set{rankEdge(1)}), nil
	}
	return e, nil
}

func (b binder) build(s *syntax) (*expr, error) {
	switch s.form {
	case literalForm:
		return literal(s)
	case columnForm:
		return b.column(s.path)
	case callForm:
		return b.call(s)
	case elementForm:
		b.outermost = false
		return b.apply(functionsByName()["array_element"], s)
	case andForm, orForm, notForm:
		return b.logic(s)
	case isForm:
		return b.is(s)
	}
	in, err := b.operands(s)
	if err != nil {
		return nil, err
	}
	switch s.form {
	case castForm:
		return b.castTo(s, in[0])
	case memberForm:
		return member(in[0], unquote(s.path[0]))
	case negateForm:
		return negate(in[0])
	case arithmeticForm:
		return arithmetic(s.word, in[0], in[1])
	case compareForm:
		if s.operands[0].form == likeForm && s.operands[0].end == 0 {
			return nil, errors.New("put brackets round a LIKE whose result is compared")
		}
		if strings.Contains(s.word, "~") {
			return regexpOperator(s.word, in[0], in[1])
		}
		return compare(s.word, in[0], in[1])
	case distinctForm:
		// Lance looks through the cast there, and so misses the nulls that it makes.
		if slices.ContainsFunc(s.operands, func(operand *syntax) bool { return operand.word == "TRY_CAST" }) {
			return nil, errors.New("TRY_CAST is not supported beside IS DISTINCT FROM: use IS NULL and =")
		}
		return distinct(in[0], in[1], s.negated)
	case inForm:
		return inList(in[0], in[1:], s.negated)
	case betweenForm:
		return between(in[0], in[1], in[2], s.negated)
	}
	return like(s, in[0], in[1])
}

func bindAll(all []*syntax, bind func(*syntax) (*expr, error)) (bound []*expr, err error) {
	bound = make([]*expr, len(all))
	for i, s := range all {
		if bound[i], err = bind(s); err != nil {
			return nil, err
		}
	}
	return bound, nil
}

func (b binder) logic(s *syntax) (*expr, error) {
	operands, err := bindAll(s.operands, b.condition)
	if err != nil {
		return nil, err
	}
	if s.form == notForm {
		return not(operands[0]), nil
	}
	return junction(s.form, operands), nil
}

func (b binder) is(s *syntax) (*expr, error) {
	bind := b.condition
	if s.word == "NULL" {
		b.outermost, b.nullTest = false, s.operands[0].form == columnForm
		bind = b.bind
	}
	e, err := bind(s.operands[0])
	if err != nil {
		return nil, err
	}
	if s.word == "NULL" {
		return notIf(s.negated, isNull(e)), nil
	}
	var to [3]truth
	to[truthOf(s.word == "TRUE")] = yes
	return notIf(s.negated, recoded(e, to)), nil
}

// operands binds the operands of s, with literals in the type of a column among
// them wherever Lance does that.
func (b binder) operands(s *syntax) ([]*expr, error) {
	leader := -1
	if b.outermost {
		leader = leadingColumn(s)
	}
	b.outermost = false
	if leader < 0 {
		return bindAll(s.operands, b.bind)
	}
	column, err := b.bind(s.operands[leader])
	if err != nil {
		return nil, err
	}
	varies := sync.OnceValue(func() bool { return slices.ContainsFunc(s.operands[1:], (*syntax).readsColumn) })
	return bindAll(s.operands, func(operand *syntax) (*expr, error) {
		if operand.isValue() && s.form != distinctForm {
			e, err := b.bind(operand)
			if err != nil {
				return nil, err
			}
			isFloatCast := operand.form == castForm && e.class() == floatClass
			if isFloatCast && s.form == inForm && column.class() == intClass && varies() {
				// Lance then compares all items as floats.
				return nil, errorAt(operand.at, "a cast to a float is not supported in a list of integers that holds a column")
			} else if exact, ok := exactNumber(operand, e, column.typ); ok {
				return exact, nil
			} else if isFloatCast && column.typ.ID() == arrow.FLOAT32 && fitsFloat32(e.constant.floats[0]) {
				return cast(e, column.typ, false)
			}
		}
		return b.bindAs(operand, column.typ)
	})
}

// leadingColumn returns the operand whose type the literals take, or -1.
func leadingColumn(s *syntax) int {
	first := s.operands[0]
	switch s.form {
	case compareForm, distinctForm:
		if first.form == columnForm && (s.operands[1].onlyLiterals() || s.operands[1].isValue()) {
			return 0
		} else if first.isValue() && s.operands[1].form == columnForm {
			return 1
		}
	case betweenForm, inForm:
		if first.form == columnForm && (s.form == betweenForm || len(first.path) == 1) {
			return 0
		}
	}
	return -1
}

func (b binder) bindAs(s *syntax, t arrow.DataType) (*expr, error) {
	if s.form == arithmeticForm {
		*b.revised = true // the first release does this in fewer places
		in, err := bindAll(s.operands, func(operand *syntax) (*expr, error) { return b.bindAs(operand, t) })
		if err != nil {
			return nil, err
		}
		e, err := arithmetic(s.word, in[0], in[1])
		return e, placed(s, err)
	}
	e, err := b.bind(s)
	if err != nil || s.form != literalForm {
		return e, err
	}
	e, err = fitLiteral(e, t)
	return e, placed(s, err)
}

// column resolves a path. Only a first name without quotes may be in another letter case.
func (b binder) column(written []string) (*expr, error) {
	fields := b.schema.Fields()
	for _, name := range []string{lance.RowID, lance.RowAddress, lance.RowCreatedAt, lance.RowUpdatedAt} {
		fields = append(fields, arrow.Field{Name: name, Type: uint64Type})
	}
	var path []string
	var field arrow.Field
	for depth, word := range written {
		name := unquote(word)
		i := slices.IndexFunc(fields, func(f arrow.Field) bool { return f.Name == name })
		if i < 0 && depth == 0 && !b.inCall && (!isQuoted(word) || len(written) > 1) {
			inAnyCase := func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) }
			if i = slices.IndexFunc(fields, inAnyCase); slices.ContainsFunc(fields[i+1:], inAnyCase) {
				return nil, fmt.Errorf("several columns are named %q but for letter case: spell one exactly", name)
			}
		}
		switch {
		case i >= 0:
		case len(fields) == 0:
			return nil, fmt.Errorf("%s is of type %s, and has no field %q", strings.Join(written[:depth], "."), field.Type, name)
		default:
			return nil, noColumn(name, mapped(fields, func(f arrow.Field) string { return f.Name }), len(written) == 1 && !isQuoted(word))
		}
		path, field, fields = append(path, fields[i].Name), fields[i], nil
		if isBlob(field) && (!b.nullTest || depth < len(written)-1) {
			return nil, fmt.Errorf("%q is a blob column, which a filter can only test for null", strings.Join(path, "."))
		} else if isBlob(field) {
			field.Type = arrow.StructOf() // a scan gives its descriptors
		}
		if parent, ok := field.Type.(*arrow.StructType); ok {
			fields = parent.Fields()
		}
	}
	e, name := valueOf(field), pathText(path)
	*b.columns = append(*b.columns, name)
	e.column, e.nested, e.eval = name, len(path) > 1, func(f *frame) vector { return load(f.columns[name]) }
	return e, nil
}

func isBlob(f arrow.Field) bool { return (&schema.Field{Metadata: f.Metadata.ToMap()}).MarkedBlob() }

// valueOf returns an expression for a field's values, which has yet to be told how to get them.
func valueOf(f arrow.Field) *expr {
	if dictionary, ok := f.Type.(*arrow.DictionaryType); ok {
		return &expr{typ: dictionary.ValueType}
	}
	return &expr{typ: f.Type, isJSON: jsonb.IsStored(f)}
}

// pathText spells a path for a scan, so that it cannot be taken for a name with dots.
func pathText(path []string) string {
	if len(path) == 1 && path[0] != "" {
		return path[0]
	}
	return strings.Join(mapped(path, func(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }), ".")
}

// noColumn allows for a bare word that was meant as a string.
func noColumn(name string, known []string, isBare bool) error {
	hint := suggest.Hint(name, known)
	if _, isNear := suggest.Nearest(name, known); isBare && !isNear {
		hint += "; a string goes between single quotes"
	}
	return fmt.Errorf("there is no column %q; %s", name, hint)
}
