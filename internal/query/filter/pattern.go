package filter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	resyntax "regexp/syntax"
	"slices"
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
		return endsWith([]*expr{value, textConstant(stringType, texts[0])})
	case shape == "%t%":
		return contains([]*expr{value, textConstant(stringType, texts[0])})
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
		return textTest(strings.HasPrefix)(in)
	}
	prefix := in[1].constant.texts[0]
	return within(in[0], span(prefix, prefix+"\xff")), nil // no UTF-8 has that byte
}

func matchingRegexp(value *expr, source string) (*expr, error) {
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%.200s", err.Error())
	}
	e, err := simple(boolType, []*expr{value}, func(out *vector, in []vector, i int) {
		out.truths[i] = truthOf(compiled.MatchString(in[0].texts[i]))
	})
	if tree, _ := resyntax.Parse(source, resyntax.Perl); err == nil && tree != nil {
		e.narrowToSubstrings(value, requiredTexts(tree))
	}
	return e, err
}

// requiredTexts returns texts that every match has.
func requiredTexts(re *resyntax.Regexp) (texts []string) {
	switch re.Op {
	case resyntax.OpLiteral:
		if text := string(re.Rune); re.Flags&resyntax.FoldCase == 0 || isASCII(text) {
			return []string{text}
		}
	case resyntax.OpConcat, resyntax.OpCapture, resyntax.OpPlus:
		for _, part := range re.Sub {
			texts = append(texts, requiredTexts(part)...)
		}
	}
	return texts
}

// regexpOperator is ~, where ! negates and * ignores letter case.
func regexpOperator(operator string, value, pattern *expr) (*expr, error) {
	if value.class() != stringClass || pattern.class() != stringClass || pattern.constant == nil || pattern.isNullConstant() {
		return nil, fmt.Errorf("%s is supported only between a string and a constant pattern", operator)
	}
	in := []*expr{value, pattern}
	if strings.HasSuffix(operator, "*") {
		in = append(in, textConstant(stringType, "i"))
	}
	if operator[0] != '!' {
		return regexpLike(in)
	}
	e, err := matchingPattern(in)
	if err != nil {
		return nil, err
	}
	return not(e), nil
}

func onlyAsCondition([]*expr) (*expr, error) {
	return nil, errors.New("regexp_match is supported only as a condition: use regexp_like")
}

// regexpPiece finds the escapes of a regular expression, and its classes.
var (
	regexpPiece  = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|\[:\^?\w+:\]|[^\]\\])*\]`)
	regexpEscape = regexp.MustCompile(`(?s)\\.`)
	// classOperation finds what Lance takes for an operation on classes, and Go for characters.
	classOperation = regexp.MustCompile(`(?s)^\[(?:\\.|[^\\])*?(?:&&|--|~~|\[[^:])`)
)

// unicodeClasses are Lance's meanings of the classes that Go keeps to ASCII, as they
// are written between square brackets.
var unicodeClasses = map[string]string{
	`\d`: `\p{Nd}`, `\D`: `\P{Nd}`,
	`\s`: `\t-\r\x{85}\pZ`,
	`\w`: `\x{200C}\x{200D}\x{24B6}-\x{24E9}\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}\pL\pM\p{Nl}\p{Nd}\p{Pc}`,
}

// translatePiece returns Go's spelling of an escape or a class.
func translatePiece(piece string) (_ string, err error) {
	if piece == `\W` || piece == `\S` {
		return "[^" + unicodeClasses[strings.ToLower(piece)] + "]", nil
	} else if class, ok := unicodeClasses[piece]; ok {
		return "[" + class + "]", nil
	} else if operation := classOperation.FindString(piece); operation != "" {
		return "", fmt.Errorf("%s is not supported in a regular expression: list the characters, as in [A-Za-z0-9_]", operation)
	}
	return regexpEscape.ReplaceAllStringFunc(piece, func(escape string) string {
		if class, ok := unicodeClasses[escape]; ok {
			return class
		} else if strings.ContainsAny(escape[1:], "WS") {
			err = fmt.Errorf("%s is not supported between square brackets: write it outside them", escape)
		} else if strings.ContainsAny(escape[1:], "bB<>") {
			err = fmt.Errorf(`%s is not supported in a regular expression: for the edge of a word, write (^|\W) or (\W|$)`, escape)
		}
		return escape
	}), err
}

func regexpLike(in []*expr) (*expr, error) {
	if in[1].constant.texts[0] == ".*" && (len(in) == 2 || in[2].constant.texts[0] == "i") {
		return isValid(in) // Lance makes it false for null
	}
	return matchingPattern(in)
}

// isPlainWithBackslash reports whether a regular expression is only texts, of which
// one has a backslash. Lance turns that into LIKE, without escaping the backslash.
func isPlainWithBackslash(source string) bool {
	tree, err := resyntax.Parse(source, resyntax.Perl)
	return err == nil && strings.Contains(tree.String(), `\\`) && !repeats(tree)
}

func repeats(re *resyntax.Regexp) bool {
	return slices.Contains([]resyntax.Op{resyntax.OpStar, resyntax.OpPlus, resyntax.OpQuest, resyntax.OpRepeat}, re.Op) ||
		slices.ContainsFunc(re.Sub, repeats)
}

func matchingPattern(in []*expr) (*expr, error) {
	var refused error
	source := regexpPiece.ReplaceAllStringFunc(in[1].constant.texts[0], func(piece string) string {
		piece, err := translatePiece(piece)
		refused = cmp.Or(refused, err)
		return piece
	})
	if isPlainWithBackslash(source) {
		return nil, errors.New("a regular expression for a plain text with a backslash is not supported: use contains")
	}
	if refused != nil {
		return nil, refused
	}
	if len(in) > 2 {
		source = "(?" + in[2].constant.texts[0] + ")" + source
	}
	return matchingRegexp(in[0], source)
}
