package filter

import (
	"slices"
	"strings"
)

type form uint8

const (
	literalForm form = iota
	columnForm
	callForm
	elementForm
	memberForm
	castForm
	negateForm
	arithmeticForm
	compareForm
	distinctForm
	isForm
	inForm
	betweenForm
	likeForm
	notForm
	andForm
	orForm
)

// typedLiteral is the word of a cast that is written as in date '2024-01-31'.
const typedLiteral = "LITERAL"

// syntax is an expression as it was written, before names and types are known.
type syntax struct {
	form form
	// at is the offset that an error points to.
	at int
	// word is the literal, the operator or the function's name.
	word     string
	operands []*syntax
	negated  bool
	path     []string  // of a column, with its quotes
	target   *typeRule // of a cast
	escape   string    // of LIKE
	// callEnd is the offset of what follows a call. hasKeywords marks FROM or FOR among its arguments.
	callEnd     int
	hasKeywords bool
	// start and end enclose an operand of AND or OR, or the whole filter.
	start, end int
}

func (r *orRule) syntax() *syntax  { return joined(orForm, r.Terms) }
func (r *andRule) syntax() *syntax { return joined(andForm, r.Terms) }

func joined[Rule interface{ syntax() *syntax }](f form, rules []Rule) *syntax {
	operands := mapped(rules, Rule.syntax)
	first, last := operands[0], operands[len(operands)-1]
	if len(operands) == 1 {
		return first
	}
	return &syntax{form: f, at: first.at, operands: operands, start: first.start, end: last.end}
}

func (r *notRule) syntax() *syntax {
	s := r.Value.syntax()
	for _, test := range r.Tests {
		s = test.on(s)
	}
	for range r.Nots {
		s = &syntax{form: notForm, at: r.Pos.Offset, operands: []*syntax{s}}
	}
	s.start, s.end = r.Pos.Offset, r.EndPos.Offset
	return s
}

func (r *testRule) on(value *syntax) *syntax {
	s := &syntax{at: r.Pos.Offset, negated: r.Not || r.IsNot}
	var rest []*syntax
	switch {
	case r.Other != nil:
		s.form, s.word, rest = compareForm, r.Compare, []*syntax{r.Other.syntax()}
	case r.Distinct != nil:
		s.form, rest = distinctForm, []*syntax{r.Distinct.syntax()}
	case r.In != nil:
		s.form, rest = inForm, mapped(r.In, (*item).syntax)
	case r.Low != nil:
		s.form, rest = betweenForm, []*syntax{r.Low.syntax(), r.High.syntax()}
	case r.Pattern != nil:
		s.form, s.word, s.escape, rest = likeForm, strings.ToUpper(r.Like), r.Escape, []*syntax{r.Pattern.syntax()}
	default:
		s.form, s.word = isForm, strings.ToUpper(r.Is)
	}
	s.operands = slices.Insert(rest, 0, value)
	return s
}

func (r *item) syntax() *syntax {
	if r.Literal != nil {
		return r.Literal.syntax()
	}
	return r.Other.syntax()
}

// precedence is higher for the operators that bind tighter.
var precedence = map[string]int{"<<": 0, ">>": 0, "+": 1, "-": 1, "*": 2, "/": 2, "%": 2, "||": 2}

func (r *sumRule) syntax() *syntax {
	root := r.First.syntax()
	// slots hold the operand that an operator of each precedence would take as its left.
	slots := [3]**syntax{&root, &root, &root}
	for _, next := range r.Rest {
		level := precedence[next.Operator]
		s := &syntax{form: arithmeticForm, at: next.Pos.Offset, word: next.Operator, operands: []*syntax{*slots[level], next.Value.syntax()}}
		*slots[level] = s
		for tighter := level + 1; tighter < len(slots); tighter++ {
			slots[tighter] = &s.operands[1]
		}
	}
	return root
}

func (r *unaryRule) syntax() *syntax {
	s, at, minuses := r.primary(), r.Pos.Offset, len(r.Minuses)
	if minuses > 0 && r.Literal != nil && len(r.Casts) == 0 && isNumber(s.word) {
		s.at, s.negated = at, true
		minuses--
	}
	for _, target := range r.Casts {
		s = &syntax{form: castForm, at: at, target: target, operands: []*syntax{s}}
	}
	for range minuses {
		s = &syntax{form: negateForm, at: at, operands: []*syntax{s}}
	}
	return s
}

func (r *unaryRule) primary() *syntax {
	at := r.Pos.Offset
	switch {
	case r.Literal != nil:
		return r.Literal.syntax()
	case r.Group != nil:
		return r.Group.syntax()
	case r.Cast != nil:
		return &syntax{form: castForm, at: at, word: strings.ToUpper(r.Cast.Kind), target: r.Cast.Type, operands: []*syntax{r.Cast.Value.syntax()}}
	case r.Typed != nil:
		return &syntax{form: castForm, at: at, word: typedLiteral, target: r.Typed.Type, operands: []*syntax{r.Typed.Value.syntax()}}
	case r.List != nil:
		return &syntax{form: callForm, at: at, word: "make_array", operands: mapped(r.List.Items, (*item).syntax)}
	}
	return r.Named.syntax(at)
}

func (r *namedRule) syntax(at int) *syntax {
	name := strings.ToLower(r.Name)
	if r.Call || r.Members == nil && (name == "current_date" || name == "current_timestamp") {
		s := &syntax{form: callForm, at: at, word: name, callEnd: r.EndPos.Offset}
		if r.First != nil {
			s.operands = []*syntax{r.First.syntax()}
		}
		for i, next := range r.Rest {
			if i == 0 && strings.EqualFold(next.Separator, "FOR") {
				s.operands = append(s.operands, &syntax{form: literalForm, at: at, word: "1"})
			}
			s.operands, s.hasKeywords = append(s.operands, next.Value.syntax()), s.hasKeywords || next.Separator != ","
		}
		return s
	}
	s := &syntax{form: columnForm, at: at, path: []string{r.Name}}
	for _, m := range r.Members {
		switch {
		case m.Position != nil:
			s = &syntax{form: elementForm, at: m.Pos.Offset, word: "[ ]", operands: []*syntax{s, m.Position.syntax()}}
		case s.form == columnForm:
			s.path = append(s.path, m.Name)
		default:
			s = &syntax{form: memberForm, at: m.Pos.Offset, path: []string{m.Name}, operands: []*syntax{s}}
		}
	}
	return s
}

func (r *literalRule) syntax() *syntax {
	return &syntax{form: literalForm, at: r.Token.Pos.Offset, word: r.Token.Value}
}

func isNumber(word string) bool { return word[0] == '.' || '0' <= word[0] && word[0] <= '9' }

func isQuoted(word string) bool { return strings.IndexByte("'\"`", word[0]) >= 0 }

// unquote undoes SQL's quoting, in which a backslash is nothing special.
func unquote(word string) string {
	if !isQuoted(word) {
		return word
	}
	quote := word[:1]
	return strings.ReplaceAll(word[1:len(word)-1], quote+quote, quote)
}

// checkDepth also catches long chains of operators, which need no brackets.
func (s *syntax) checkDepth(depth int) error {
	if depth > MaxDepth {
		return tooDeep(s.at)
	}
	for _, operand := range s.operands {
		if err := operand.checkDepth(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

// checkLists refuses a second IN list on a column where either list holds NULL
// or a column, since Lance merges lists as if they were sets of plain values.
// plain says, for each column, whether the lists so far were such sets.
func (s *syntax) checkLists(plain map[string]bool) error {
	if s.form == inForm && s.operands[0].form == columnForm {
		name, isPlain := strings.ToLower(pathText(mapped(s.operands[0].path, unquote))), !slices.ContainsFunc(s.operands[1:], (*syntax).mayVary)
		if were, seen := plain[name]; seen && (!were || !isPlain) {
			return errorAt(s.at, "two IN lists on one column are not supported where one holds NULL or a column")
		}
		plain[name] = isPlain
	}
	for _, operand := range s.operands {
		if err := operand.checkLists(plain); err != nil {
			return err
		}
	}
	return nil
}

func (s *syntax) readsColumn() bool {
	return s.form == columnForm || slices.ContainsFunc(s.operands, (*syntax).readsColumn)
}

func (s *syntax) mayVary() bool {
	return s.form == columnForm || s.form == literalForm && strings.EqualFold(s.word, "NULL") || slices.ContainsFunc(s.operands, (*syntax).mayVary)
}

// conjuncts appends the conditions that s joins with AND.
func (s *syntax) conjuncts(all []*syntax) []*syntax {
	if s.form != andForm {
		return append(all, s)
	}
	for _, operand := range s.operands {
		all = operand.conjuncts(all)
	}
	return all
}

// onlyLiterals reports whether s is a literal, or arithmetic on literals.
func (s *syntax) onlyLiterals() bool {
	return s.form == literalForm || s.form == arithmeticForm && s.operands[0].onlyLiterals() && s.operands[1].onlyLiterals()
}

// isValue reports whether s is a literal, or a cast of one.
func (s *syntax) isValue() bool {
	return s.form == literalForm || s.form == castForm && s.operands[0].form == literalForm
}
