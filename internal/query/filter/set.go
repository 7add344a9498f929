package filter

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"
)

// set is values of one type, as the ascending edges at which membership flips.
// An edge is a text, or a rank as eight big-endian bytes. The empty edge lies
// before all values, and the edge right after any other has a zero byte added.
type set []string

var (
	everything = set{""}
	// beyond is an edge above all ranks and decimals.
	beyond = strings.Repeat("\xff", decimalBytes+1)
)

func rankEdge(rank uint64) string { return string(binary.BigEndian.AppendUint64(nil, rank)) }

func after(edge string) string { return edge + "\x00" }

// span is the values from low up to but not including high.
func span(low, high string) set {
	if low >= high {
		return nil
	}
	return set{low, high}
}

func (s set) complement() set {
	if len(s) > 0 && s[0] == "" {
		return s[1:]
	}
	return slices.Concat(everything, s)
}

// inAtLeast returns the values that lie in at least n of the sets.
func inAtLeast(n int, sets ...set) (result set) {
	type change struct {
		edge string
		step int
	}
	var changes []change
	for _, s := range sets {
		for i, edge := range s {
			changes = append(changes, change{edge, 1 - i%2*2})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.edge, b.edge) })
	depth := 0
	for i, c := range changes {
		depth += c.step
		if last := i+1 == len(changes) || changes[i+1].edge != c.edge; last && (depth >= n) != (len(result)%2 == 1) {
			result = append(result, c.edge)
		}
	}
	return result
}

// mark sets out to t in the rows whose value is in the set.
func (s set) mark(out []truth, t truth, values []string) {
	if len(s) == 2 && s[1] == after(s[0]) {
		for i, value := range values {
			if value == s[0] {
				out[i] = t
			}
		}
		return
	}
	for i, value := range values {
		if sort.Search(len(s), func(j int) bool { return s[j] > value })%2 == 1 {
			out[i] = t
		}
	}
}

// rankSet is a set of ranks, in a form that is quick to search.
type rankSet []uint64

func (s set) ranks() (ranks rankSet) {
	for _, edge := range s {
		var rank uint64
		if edge != "" {
			rank = binary.BigEndian.Uint64([]byte(edge))
		}
		if len(edge) > 8 {
			if rank == math.MaxUint64 {
				break
			}
			rank++
		}
		ranks = append(ranks, rank)
	}
	return ranks
}

func (s rankSet) mark(out []truth, t truth, words []uint64, flip uint64) {
	if len(s) == 0 {
		return
	}
	low, extent := s[0], math.MaxUint64-s[0]
	if len(s)%2 == 0 {
		if s[len(s)-1] == low {
			return
		}
		extent = s[len(s)-1] - 1 - low
	}
	for i, word := range words {
		rank := word ^ flip
		if rank-low <= extent && (len(s) <= 2 || sort.Search(len(s), func(j int) bool { return s[j] > rank })%2 == 1) {
			out[i] = t
		}
	}
}

// test is a condition on one value: true in one set, false in another, and
// otherwise unknown. null is its answer for null.
type test struct {
	subject *expr
	yes, no set
	null    truth
}

// within tests whether a value is in a set.
func within(subject *expr, s set) *expr {
	return (&test{subject: subject, yes: s, no: s.complement(), null: unknown}).expr()
}

func (t *test) recoded(to [3]truth) *test {
	var sets [3][]set
	for from, s := range [3]set{no: t.no, unknown: inAtLeast(1, t.yes, t.no).complement(), yes: t.yes} {
		sets[to[from]] = append(sets[to[from]], s)
	}
	return &test{subject: t.subject, yes: inAtLeast(1, sets[yes]...), no: inAtLeast(1, sets[no]...), null: to[t.null]}
}

// mergeTests joins tests of one column with AND or OR.
func mergeTests(f form, conditions []*expr) *expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	yeses := mapped(conditions, func(e *expr) set { return e.test.yes })
	noes := mapped(conditions, func(e *expr) set { return e.test.no })
	nulls := mapped(conditions, func(e *expr) truth { return e.test.null })
	t := &test{subject: conditions[0].test.subject}
	if f == andForm {
		t.yes, t.no, t.null = inAtLeast(len(yeses), yeses...), inAtLeast(1, noes...), slices.Min(nulls)
	} else {
		t.yes, t.no, t.null = inAtLeast(1, yeses...), inAtLeast(len(noes), noes...), slices.Max(nulls)
	}
	return t.expr()
}

func (t *test) expr() *expr {
	markYes, markUnknown := t.marker(t.yes, yes), t.marker(inAtLeast(1, t.yes, t.no).complement(), unknown)
	e, _ := computed(boolType, []*expr{t.subject}, func(f *frame, out *vector, in []vector) {
		markYes(out.truths, &in[0])
		markUnknown(out.truths, &in[0])
		if in[0].nulls == nil && in[0].truths == nil {
			return
		}
		for i := range f.rows {
			if in[0].isNull(i) {
				out.truths[i] = t.null
			}
		}
	})
	if t.subject.isStored() {
		e.test = t
	}
	return e
}

// marker returns a function that sets the rows whose value is in s.
func (t *test) marker(s set, to truth) func(out []truth, values *vector) {
	switch {
	case len(s) == 0:
		return func([]truth, *vector) {}
	case slices.Equal(s, everything):
		return func(out []truth, _ *vector) {
			for i := range out {
				out[i] = to
			}
		}
	case t.subject.class().inTexts():
		return func(out []truth, values *vector) { s.mark(out, to, values.texts) }
	}
	ranks := s.ranks()
	return func(out []truth, values *vector) {
		words, flip := values.ranks(t.subject.typ)
		ranks.mark(out, to, words, flip)
	}
}
