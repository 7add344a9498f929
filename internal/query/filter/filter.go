// Package filter reads SQL filters with the meaning that stock Lance gives them,
// evaluates them on Arrow batches, and says what they ask of indexes.
//
// Text is parsed into a syntax tree, which is bound to a schema as a tree of
// typed expressions. A comparison with constants becomes a set of intervals, which
// both evaluation and index lookups use, so that the two cannot disagree.
// Whatever might give another answer than Lance's is refused. Arrow's compute
// functions are not used: they order NaN and widen types in other ways, and
// cannot excuse a row that AND or OR has already decided.
package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/panics"
)

const (
	// MaxLength is the most bytes that a filter may have.
	MaxLength = 4 << 20
	// MaxDepth is how deep brackets, calls and operators other than AND and OR may nest.
	MaxDepth = 200
	// maxSteps stops nested BETWEENs and the like, whose work doubles at each level.
	maxSteps = 100_000
)

// Filter is a condition bound to a schema. It is safe for concurrent use.
type Filter struct {
	// terms are the conditions that the filter joins with AND.
	terms   []term
	root    *expr
	columns []string
}

type term struct {
	text    string
	value   *expr
	columns []string
	// revised is as for [Filter.Revised].
	revised bool
}

// Compile binds a filter to a table's schema, which it extends with the row ids,
// addresses and versions. Blank text is a filter that keeps every row. It reads the
// clock once, and the text of a [Filter.Part] has that time in place of now().
func Compile(text string, schema *arrow.Schema) (_ *Filter, err error) {
	defer panics.RecoverIn(&err, "filter")
	f, err := compile(text, schema)
	if located, ok := errors.AsType[*textError](err); ok {
		located.text = text
	}
	return f, err
}

func compile(text string, schema *arrow.Schema) (*Filter, error) {
	f := &Filter{}
	if strings.TrimSpace(text) == "" {
		return f, nil
	}
	if !utf8.ValidString(text) {
		return nil, errorAt(strings.IndexRune(text, utf8.RuneError), "the filter is not UTF-8")
	}
	text = strings.TrimSuffix(strings.TrimRightFunc(text, unicode.IsSpace), ";") // as a file of SQL may end
	tree, err := parse(text)
	if err != nil {
		return nil, err
	}
	if err := tree.checkDepth(0); err != nil {
		return nil, err
	}
	if err := tree.checkLists(map[string]bool{}); err != nil {
		return nil, err
	}
	var values []*expr
	now, length := time.Now(), 0
	for _, s := range tree.conjuncts(nil) {
		own, err := s.fixClock(text, now)
		if err != nil {
			return nil, err
		}
		t := term{text: termText(own, s)}
		if length += len(t.text); length+len(f.terms)*len(" AND ") > MaxLength { // or a split could not be read
			return nil, tooLong(s.start)
		}
		if t.value, err = (binder{schema: schema, columns: &t.columns, revised: &t.revised, outermost: true}).condition(s); err != nil {
			return nil, err
		}
		f.terms, values, f.columns = append(f.terms, t), append(values, t.value), append(f.columns, t.columns...)
	}
	slices.Sort(f.columns)
	f.columns, f.root = slices.Compact(f.columns), junction(andForm, values)
	return f, nil
}

// termText returns text that means the same beside any other, joined with AND.
func termText(own string, s *syntax) string {
	own = strings.TrimSpace(own)
	if strings.Contains(own, "--") {
		own += "\n"
	}
	if s.form == orForm && s.start == s.operands[0].start ||
		strings.Contains(strings.ToUpper(own), "DISTINCT") {
		return "(" + own + ")"
	}
	return own
}

// Columns returns the paths of the columns that [Filter.Keep] needs.
func (f *Filter) Columns() []string { return f.columns }

// Terms returns the number of conditions that the filter joins with AND.
func (f *Filter) Terms() int { return len(f.terms) }

// Part returns the filter made of the given terms, and the columns that it reads.
func (f *Filter) Part(terms []int) (text string, columns []string) {
	texts := make([]string, len(terms))
	for i, t := range terms {
		texts[i], columns = f.terms[t].text, append(columns, f.terms[t].columns...)
	}
	slices.Sort(columns)
	return strings.Join(texts, " AND "), slices.Compact(columns)
}

// Revised reports whether any of the terms may keep other rows under the rules of
// Lance 14, which the first release of this program follows.
func (f *Filter) Revised(terms []int) bool {
	return slices.ContainsFunc(terms, func(t int) bool { return f.terms[t].revised })
}

// Keep calls keep with each run of rows for which the filter is true. The batch
// starts with [Filter.Columns], in that order.
func (f *Filter) Keep(batch arrow.RecordBatch, keep func(start, end int)) (err error) {
	defer panics.RecoverIn(&err, "filter on %q", f.columns)
	rows := int(batch.NumRows())
	if f.root == nil {
		keep(0, rows)
		return nil
	}
	in := &frame{rows: rows, columns: map[string]arrow.Array{}}
	for i, path := range f.columns {
		in.columns[path] = batch.Column(i)
	}
	truths := f.root.eval(in).truths
	if in.err != nil {
		return in.err
	}
	for start := 0; start < rows; start++ {
		if truths[start] == yes {
			end := start + 1
			for end < rows && truths[end] == yes {
				end++
			}
			keep(start, end)
			start = end
		}
	}
	return nil
}

// textError points at a place in the filter.
type textError struct {
	text, message string
	at            int
}

func errorAt(at int, format string, args ...any) error {
	return &textError{at: at, message: fmt.Sprintf(format, args...)}
}

func (e *textError) Error() string {
	const context = 50
	before, after := []rune(e.text[:e.at]), []rune(e.text[e.at:])
	shown := before[max(len(before)-context, 0):]
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, string(shown)+string(after[:min(len(after), context)]))
	return fmt.Sprintf("filter, at character %d: %s\n%s\n%s^", len(before)+1, e.message, line, strings.Repeat(" ", len(shown)))
}
