package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/lancebeam/lancebeam/internal/lance/chars"
)

// maxGrowth is how much longer a function may make a string, which bounds a batch's memory.
const maxGrowth = 16 << 10

var errGrowth = fmt.Errorf("the filter makes a string longer by more than the limit of %d characters", maxGrowth)

func measure(size func(string) int) builder {
	return func(in []*expr) (*expr, error) {
		t := int32Type
		if in[0].typ.ID() == arrow.LARGE_STRING {
			t = int64Type
		}
		return simple(t, in, func(out *vector, in []vector, i int) { out.ints[i] = int64(size(in[0].texts[i])) })
	}
}

func firstCodePoint(in []*expr) (*expr, error) {
	return simple(int32Type, in, func(out *vector, in []vector, i int) {
		if r, size := utf8.DecodeRuneInString(in[0].texts[i]); size > 0 {
			out.ints[i] = int64(r)
		}
	})
}

func character(in []*expr) (*expr, error) {
	return perRow(stringType, func(out *vector, in []vector, i int) error {
		n := in[0].ints[i]
		if n <= 0 || n > utf8.MaxRune || !utf8.ValidRune(rune(n)) {
			return fmt.Errorf("chr does not take %d", n)
		}
		out.texts[i] = string(rune(n))
		return nil
	}, in...)
}

func textTest(holds func(text, part string) bool) builder {
	return func(in []*expr) (*expr, error) {
		return simple(boolType, in, func(out *vector, in []vector, i int) { out.truths[i] = truthOf(holds(in[0].texts[i], in[1].texts[i])) })
	}
}

func contains(in []*expr) (*expr, error) { return partTest(strings.Contains, in) }
func endsWith(in []*expr) (*expr, error) { return partTest(strings.HasSuffix, in) }

// partTest is a test that holds only for texts which have the part.
func partTest(holds func(text, part string) bool, in []*expr) (*expr, error) {
	e, err := textTest(holds)(in)
	if err == nil && in[1].constant != nil {
		e.narrowToSubstrings(in[0], in[1].constant.texts)
	}
	return e, err
}

func hasWords(text, words string) bool {
	isGap := func(r rune) bool { return !chars.IsAlphanumeric(r) }
	present := strings.FieldsFunc(text, isGap)
	for word := range strings.FieldsFuncSeq(words, isGap) {
		if !slices.Contains(present, word) {
			return false
		}
	}
	return true
}

func trimmer(trim func(text, characters string) string) builder {
	return func(in []*expr) (*expr, error) {
		if len(in) == 1 {
			in = append(in, textConstant(stringType, " "))
		}
		return simple(stringType, in, func(out *vector, in []vector, i int) { out.texts[i] = trim(in[0].texts[i], in[1].texts[i]) })
	}
}

func firstRunes(runes []rune, n int) []rune { return runes[:n] }
func lastRunes(runes []rune, n int) []rune  { return runes[len(runes)-n:] }

// cutter keeps n characters, or for a negative count all but that many.
func cutter(keep func(runes []rune, n int) []rune) builder {
	return func(in []*expr) (*expr, error) {
		return simple(stringType, in, func(out *vector, in []vector, i int) {
			runes, n := []rune(in[0].texts[i]), in[1].ints[i]
			if n < 0 {
				n = max(int64(len(runes))+n, 0)
			}
			out.texts[i] = string(keep(runes, int(min(n, int64(len(runes))))))
		})
	}
}

// skipRunes returns the text after its first n characters.
func skipRunes(text string, n int64) string {
	for at := range text {
		if n <= 0 {
			return text[at:]
		}
		n--
	}
	return ""
}

// substring counts the positions before the first as characters too.
func substring(in []*expr) (*expr, error) {
	return perRow(stringType, func(out *vector, in []vector, i int) error {
		start := in[1].ints[i]
		rest := skipRunes(in[0].texts[i], max(start, 1)-1)
		if len(in) > 2 {
			count := in[2].ints[i]
			if count < 0 {
				return errors.New("substr does not take a negative count")
			} else if start < 1 {
				count = max(count+start, 1) - 1
			}
			rest = rest[:len(rest)-len(skipRunes(rest, count))]
		}
		out.texts[i] = rest
		return nil
	}, in...)
}

func padder(atStart bool) builder {
	return func(in []*expr) (*expr, error) {
		if len(in) == 2 {
			in = append(in, textConstant(stringType, " "))
		}
		return perRow(stringType, func(out *vector, in []vector, i int) error {
			text, length, fill := in[0].texts[i], max(in[1].ints[i], 0), []rune(in[2].texts[i])
			missing := length - int64(utf8.RuneCountInString(text))
			if missing <= 0 || len(fill) == 0 {
				out.texts[i] = text[:len(text)-len(skipRunes(text, length))]
				return nil
			} else if missing > maxGrowth {
				return errGrowth
			}
			if padding := string(generated(int(missing), func(j int) rune { return fill[j%len(fill)] })); atStart {
				out.texts[i] = padding + text
			} else {
				out.texts[i] = text + padding
			}
			return nil
		}, in...)
	}
}

func repeatText(in []*expr) (*expr, error) {
	return perRow(stringType, func(out *vector, in []vector, i int) error {
		text, count := in[0].texts[i], max(in[1].ints[i], 0)
		if text != "" && count-1 > int64(maxGrowth/utf8.RuneCountInString(text)) {
			return errGrowth
		}
		out.texts[i] = strings.Repeat(text, int(count))
		return nil
	}, in...)
}

func replace(in []*expr) (*expr, error) {
	return perRow(stringType, func(out *vector, in []vector, i int) error {
		text, part, replacement := in[0].texts[i], in[1].texts[i], in[2].texts[i]
		if part == "" {
			out.texts[i] = text
			return nil
		}
		if gain := utf8.RuneCountInString(replacement) - utf8.RuneCountInString(part); gain > 0 && gain*strings.Count(text, part) > maxGrowth {
			return errGrowth
		}
		out.texts[i] = strings.ReplaceAll(text, part, replacement)
		return nil
	}, in...)
}

func reverse(in []*expr) (*expr, error) {
	return simple(stringType, in, func(out *vector, in []vector, i int) {
		runes := []rune(in[0].texts[i])
		slices.Reverse(runes)
		out.texts[i] = string(runes)
	})
}

func splitPart(in []*expr) (*expr, error) {
	return perRow(stringType, func(out *vector, in []vector, i int) error {
		text, separator, n := in[0].texts[i], in[1].texts[i], in[2].ints[i]
		switch {
		case n == 0:
			return errors.New("split_part counts from 1, or back from -1")
		case separator == "" && (n == 1 || n == -1):
			out.texts[i] = text
		case separator == "":
		case n > 0:
			for found := true; n > 0 && found; n-- {
				out.texts[i], text, found = strings.Cut(text, separator)
			}
		default: // separators that overlap are found from the end
			for at := 0; n < 0 && at >= 0; n++ {
				if at = strings.LastIndex(text, separator); at < 0 {
					out.texts[i] = text
				} else {
					out.texts[i], text = text[at+len(separator):], text[:at]
				}
			}
		}
		if separator != "" && n != 0 {
			out.texts[i] = ""
		}
		return nil
	}, in...)
}

// recaser follows Unicode's full mappings, in which ß becomes SS.
func recaser(ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) builder {
	return func(in []*expr) (*expr, error) {
		return strict(stringType, func(_ *frame, out *vector, in []vector) {
			caser := full(language.Und)
			for i, text := range in[0].texts {
				if isASCII(text) {
					out.texts[i] = ascii(text)
				} else {
					out.texts[i] = caser.String(text)
				}
			}
		}, in...)
	}
}

func isASCII(text string) bool { return utf8.RuneCountInString(text) == len(text) }

func position(in []*expr) (*expr, error) {
	return simple(int32Type, in, func(out *vector, in []vector, i int) {
		if before, _, found := strings.Cut(in[0].texts[i], in[1].texts[i]); found {
			out.ints[i] = int64(utf8.RuneCountInString(before)) + 1
		}
	})
}

// asTexts casts values to strings.
func asTexts(in []*expr) (texts []*expr, err error) {
	texts = make([]*expr, len(in))
	for i, e := range in {
		if texts[i], err = cast(e, stringType, false); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func joinTexts(in ...*expr) (*expr, error) {
	if !slices.ContainsFunc(in, ofClass(stringClass)) {
		return nil, errors.New("|| needs a string on one side")
	}
	in, err := asTexts(in)
	if err != nil {
		return nil, err
	}
	return simple(stringType, in, func(out *vector, in []vector, i int) { out.texts[i] = in[0].texts[i] + in[1].texts[i] })
}

// concat leaves nulls out, where || gives null.
func concat(in []*expr) (*expr, error) {
	return concatWith(slices.Insert(in, 0, textConstant(stringType, "")))
}

func concatWith(in []*expr) (*expr, error) {
	in, err := asTexts(in)
	if err != nil {
		return nil, err
	}
	return computed(stringType, in, func(f *frame, out *vector, in []vector) {
		out.inheritNulls(f.rows, in[0])
		var parts []string
		for i := range out.texts {
			parts = parts[:0]
			for _, part := range in[1:] {
				if !part.isNull(i) {
					parts = append(parts, part.texts[i])
				}
			}
			out.texts[i] = strings.Join(parts, in[0].texts[i])
		}
	})
}
