package filter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

func like(s *syntax, value, pattern *expr) (*expr, error) {
	switch {
	case s.escape != "" && unquote(s.escape) != `\`:
		return nil, errors.New("ESCAPE is supported only with a backslash")
	case pattern.isNullConstant() || value.class() == nullClass:
		return nullOf(boolType), nil
	case value.class() != stringClass || pattern.class() != stringClass || pattern.constant == nil:
		return nil, fmt.Errorf("%s is supported only between a string and a constant pattern", s.word)
	}
	e, err := likePattern(value, pattern.constant.texts[0], s.word == "ILIKE")
	if err != nil {
		return nil, err
	}
	return notIf(s.negated, e), nil
}

// likePattern uses a regular expression only where nothing simpler will do.
func likePattern(value *expr, pattern string, anyCase bool) (*expr, error) {
	shape, texts := splitPattern(pattern)
	switch {
	case anyCase:
	case shape == "t":
		return compare("=", value, textConstant(stringType, texts[0]))
	case shape == "t%":
		return startsWith([]*expr{value, textConstant(stringType, texts[0])})
	case shape == "%t":
		return matching(value, func(text string) bool { return strings.HasSuffix(text, texts[0]) })
	case shape == "%t%":
		return matching(value, func(text string) bool { return strings.Contains(text, texts[0]) })
	}
	var source strings.Builder
	if anyCase {
		source.WriteString("(?i)")
	}
	source.WriteString("(?s)^")
	for _, part := range shape {
		switch part {
		case '%':
			source.WriteString(".*")
		case '_':
			source.WriteString(".")
		default:
			source.WriteString(regexp.QuoteMeta(texts[0]))
			texts = texts[1:]
		}
	}
	return matchingRegexp(value, source.String()+"$")
}

// splitPattern returns a pattern's wildcards, with a t for each of the texts between them.
func splitPattern(pattern string) (shape string, texts []string) {
	var parts, text []byte
	flush := func() {
		if len(text) > 0 {
			parts, texts, text = append(parts, 't'), append(texts, string(text)), nil
		}
	}
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '%' || pattern[i] == '_' {
			flush()
			parts = append(parts, pattern[i])
			continue
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		text = append(text, pattern[i])
	}
	flush()
	return string(parts), texts
}

// startsWith is a range for a constant prefix, so that an index can answer it.
func startsWith(in []*expr) (*expr, error) {
	if in[0].class() != stringClass || in[1].constant == nil || in[1].isNullConstant() {
		return textTest(strings.HasPrefix).build(in)
	}
	prefix := in[1].constant.texts[0]
	return within(in[0], span(prefix, prefix+"\xff")), nil // no UTF-8 has that byte
}

func matching(value *expr, matches func(string) bool) (*expr, error) {
	return simple(boolType, []*expr{value}, func(out *vector, in []vector, i int) { out.truths[i] = truthOf(matches(in[0].texts[i])) })
}

func matchingRegexp(value *expr, source string) (*expr, error) {
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%.200s", err.Error())
	}
	return matching(value, compiled.MatchString)
}

// regexpPiece finds the escapes of a regular expression, and operations on classes.
var regexpPiece = regexp.MustCompile(`(?s)\\.|\[(?:\\.|[^\]\\])*?(?:&&|--|~~|\[[^:])`)

// unicodeClasses are Lance's meanings of the classes that Go keeps to ASCII.
var unicodeClasses = map[string]string{`\d`: `\p{Nd}`, `\D`: `\P{Nd}`}

func regexpLike(in []*expr) (*expr, error) {
	for _, e := range in[1:] {
		if e.constant == nil || e.isNullConstant() {
			return nil, errors.New("a regular expression and its flags must be constant strings")
		}
	}
	var refused string
	source := regexpPiece.ReplaceAllStringFunc(in[1].constant.texts[0], func(piece string) string {
		if class, ok := unicodeClasses[piece]; ok {
			return class
		} else if piece[0] == '[' || strings.ContainsAny(piece[1:], "wWsSbB<>") {
			refused = piece
		}
		return piece
	})
	if refused != "" {
		return nil, fmt.Errorf("%s is not supported in a regular expression: list the characters, as in [A-Za-z0-9_]", refused)
	}
	if len(in) > 2 {
		source = "(?" + in[2].constant.texts[0] + ")" + source
	}
	return matchingRegexp(in[0], source)
}
