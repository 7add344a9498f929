package filter

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/lancebeam/lancebeam/internal/base/suggest"
)

// function is something that a filter can call.
type function struct {
	// takes has the class of each argument. otherClass stands for any.
	takes []class
	// optional is how many arguments may be left out, and repeats lets the last recur.
	optional int
	repeats  bool
	build    func(in []*expr) (*expr, error)
}

var (
	anyValue = []class{otherClass}
	oneText  = []class{stringClass}
	twoTexts = []class{stringClass, stringClass}
	length   = measure(utf8.RuneCountInString)
)

var functions = map[string]function{
	"abs":              {takes: anyValue, build: abs},
	"btrim":            trimmer(strings.Trim),
	"char_length":      length,
	"character_length": length,
	"coalesce":         {takes: anyValue, repeats: true, build: coalesce},
	"concat":           {takes: oneText, repeats: true, build: concat},
	"contains":         textTest(strings.Contains),
	"ends_with":        textTest(strings.HasSuffix),
	"is_valid":         {takes: anyValue, build: func(in []*expr) (*expr, error) { return not(isNull(in[0])), nil }},
	"isnan":            {takes: []class{floatClass}, build: isNaN},
	"left":             cutter(func(runes []rune, n int) []rune { return runes[:n] }),
	"length":           length,
	"lower":            recaser(strings.ToLower, cases.Lower),
	"ltrim":            trimmer(strings.TrimLeft),
	"octet_length":     measure(func(text string) int { return len(text) }),
	"regexp_like":      {takes: []class{stringClass, stringClass, stringClass}, optional: 1, build: regexpLike},
	"right":            cutter(func(runes []rune, n int) []rune { return runes[len(runes)-n:] }),
	"rtrim":            trimmer(strings.TrimRight),
	"starts_with":      {takes: twoTexts, build: startsWith},
	"strpos":           {takes: twoTexts, build: position},
	"upper":            recaser(strings.ToUpper, cases.Upper),
}

func (b binder) call(s *syntax) (*expr, error) {
	f, ok := functions[s.word]
	if !ok {
		return nil, fmt.Errorf("function %q is not supported; %s", s.word, suggest.Hint(s.word, slices.Sorted(maps.Keys(functions))))
	}
	if n := len(s.operands); n < len(f.takes)-f.optional || n > len(f.takes) && !f.repeats {
		return nil, fmt.Errorf("%s does not take %d arguments", s.word, n)
	}
	b.outermost, b.inCall = false, b.inCall || s.word != "is_valid"
	b.nullTest = s.word == "is_valid" && s.operands[0].form == columnForm
	in, err := bindAll(s.operands, b.bind)
	if err != nil {
		return nil, err
	}
	for i, e := range in {
		if want := f.takes[min(i, len(f.takes)-1)]; want != otherClass && e.class() != want && e.class() != nullClass {
			return nil, errorAt(s.operands[i].at, "%s does not take %s here", s.word, e.typ)
		}
	}
	return f.build(in)
}

// simple makes a strict expression from a function of one row that cannot fail.
func simple(t arrow.DataType, in []*expr, row func(out *vector, in []vector, i int)) (*expr, error) {
	if slices.ContainsFunc(in, func(e *expr) bool { return e.class() == nullClass }) {
		return nullOf(t), nil
	}
	return strict(t, func(f *frame, out *vector, in []vector) {
		for i := range f.rows {
			row(out, in, i)
		}
	}, in...)
}

func measure(size func(string) int) function {
	return function{takes: oneText, build: func(in []*expr) (*expr, error) {
		t := int32Type
		if in[0].typ.ID() == arrow.LARGE_STRING {
			t = int64Type
		}
		return simple(t, in, func(out *vector, in []vector, i int) { out.ints[i] = int64(size(in[0].texts[i])) })
	}}
}

func textTest(holds func(text, part string) bool) function {
	return function{takes: twoTexts, build: func(in []*expr) (*expr, error) {
		return simple(boolType, in, func(out *vector, in []vector, i int) { out.truths[i] = truthOf(holds(in[0].texts[i], in[1].texts[i])) })
	}}
}

func trimmer(trim func(text, characters string) string) function {
	return function{takes: twoTexts, optional: 1, build: func(in []*expr) (*expr, error) {
		if len(in) == 1 {
			in = append(in, textConstant(stringType, " "))
		}
		return simple(stringType, in, func(out *vector, in []vector, i int) { out.texts[i] = trim(in[0].texts[i], in[1].texts[i]) })
	}}
}

// cutter keeps n characters, or for a negative count all but that many.
func cutter(keep func(runes []rune, n int) []rune) function {
	return function{takes: []class{stringClass, intClass}, build: func(in []*expr) (*expr, error) {
		return simple(stringType, in, func(out *vector, in []vector, i int) {
			runes, n := []rune(in[0].texts[i]), in[1].ints[i]
			if n < 0 {
				n = max(int64(len(runes))+n, 0)
			}
			out.texts[i] = string(keep(runes, int(min(n, int64(len(runes))))))
		})
	}}
}

// recaser follows Unicode's full mappings, in which ß becomes SS.
func recaser(ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) function {
	return function{takes: oneText, build: func(in []*expr) (*expr, error) {
		return strict(stringType, func(_ *frame, out *vector, in []vector) {
			caser := full(language.Und)
			for i, text := range in[0].texts {
				if utf8.RuneCountInString(text) == len(text) {
					out.texts[i] = ascii(text)
				} else {
					out.texts[i] = caser.String(text)
				}
			}
		}, in...)
	}}
}

func position(in []*expr) (*expr, error) {
	return simple(int32Type, in, func(out *vector, in []vector, i int) {
		if before, _, found := strings.Cut(in[0].texts[i], in[1].texts[i]); found {
			out.ints[i] = int64(utf8.RuneCountInString(before)) + 1
		}
	})
}

func isNaN(in []*expr) (*expr, error) {
	return simple(boolType, in, func(out *vector, in []vector, i int) { out.truths[i] = truthOf(math.IsNaN(in[0].floats[i])) })
}

func joinTexts(left, right *expr) (*expr, error) {
	if t := widerType(left.typ, right.typ); t == nil || classOf(t) != stringClass {
		return nil, errors.New("|| is supported only between strings")
	}
	return simple(stringType, []*expr{left, right}, func(out *vector, in []vector, i int) { out.texts[i] = in[0].texts[i] + in[1].texts[i] })
}

// concat leaves nulls out, where || gives null.
func concat(in []*expr) (*expr, error) {
	return computed(stringType, in, func(_ *frame, out *vector, in []vector) {
		for i := range out.texts {
			var text strings.Builder
			for _, part := range in {
				if !part.isNull(i) {
					text.WriteString(part.texts[i])
				}
			}
			out.texts[i] = text.String()
		}
	})
}

func coalesce(in []*expr) (*expr, error) {
	t, in, err := unify(in...)
	if err != nil {
		return nil, err
	}
	return computed(t, in, func(f *frame, out *vector, in []vector) {
		for i := range f.rows {
			if first := slices.IndexFunc(in, func(v vector) bool { return !v.isNull(i) }); first < 0 {
				out.setNull(i, f.rows)
			} else {
				out.copyValue(i, &in[first], i)
			}
		}
	})
}
