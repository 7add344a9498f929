package input

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/lancebeam/lancebeam/internal/lancefile/schema"
)

const jsonSpace = " \t\r\n"

var errUnfinished = errors.New("the JSON ends too early")

// readJSON reads objects that follow each other, usually one to a line. They may
// also span lines, or be the items of one array.
func readJSON(r io.Reader, use func(row cell) error) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	var pending string
	for line, atEnd := 1, false; !atEnd; {
		// Doubling what is pending keeps an object of many lines from being parsed as many times.
		more := []byte(pending)
		for !atEnd && len(more) <= 2*len(pending) {
			piece, err := lines.ReadSlice('\n')
			if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd && !errors.Is(err, bufio.ErrBufferFull) {
				return lineError{line, err}
			}
			more = append(more, piece...)
		}
		for pending = string(more); ; {
			rest := strings.TrimLeft(pending, jsonSpace+"[,]\x1A\x1E"+byteOrderMark)
			line += strings.Count(pending[:len(pending)-len(rest)], "\n")
			if pending = rest; rest == "" {
				break
			}
			p := jsonParser{rest: rest, multiline: true}
			row, err := p.value(0)
			if errors.Is(err, errUnfinished) && !atEnd {
				break
			} else if err == nil && row.kind != objectCell {
				err = errors.New("each row must be a JSON object")
			}
			if err != nil {
				first, _, _ := strings.Cut(rest, "\n")
				return shapef(line, "%v, in %.80q", err, first)
			}
			breaks := strings.Count(rest[:len(rest)-len(p.rest)], "\n")
			if breaks > 0 {
				row.text = "\n" // tells the sample that this row spans lines
			}
			row.span = uint32(len(rest) - len(p.rest) + 1) // with what parts it from the next
			if err := use(row); err != nil {
				return lineError{line, err}
			}
			line, pending = line+breaks, p.rest
		}
	}
	return nil
}

// jsonParser keeps what encoding/json loses or refuses: the order of fields, the
// spelling of numbers, and Python's NaN and Infinity.
type jsonParser struct {
	rest string
	// multiline says that more text may follow, so a word at the end may be cut.
	multiline bool
}

func (p *jsonParser) peek() (byte, error) {
	if p.rest = strings.TrimLeft(p.rest, jsonSpace); p.rest == "" {
		return 0, errUnfinished
	}
	return p.rest[0], nil
}

// accept takes one of the given marks.
func (p *jsonParser) accept(marks string) (byte, error) {
	next, err := p.peek()
	if err != nil {
		return 0, err
	}
	if strings.IndexByte(marks, next) < 0 {
		return 0, fmt.Errorf("the JSON has %.20q where one of %s belongs", p.rest, marks)
	}
	p.rest = p.rest[1:]
	return next, nil
}

func (p *jsonParser) value(depth int) (cell, error) {
	switch next, err := p.peek(); {
	case err != nil:
		return cell{}, err
	case depth > schema.MaxDepth:
		return cell{}, errors.New("the JSON nests too deeply")
	case next == '{':
		return p.container(objectCell, '}', depth)
	case next == '[':
		return p.container(listCell, ']', depth)
	case next == '"':
		text, err := p.string()
		return cell{kind: quoted, text: text}, err
	}
	end := strings.IndexAny(p.rest, jsonSpace+",]}")
	if end < 0 {
		if end = len(p.rest); p.multiline {
			return cell{}, errUnfinished
		}
	}
	word := p.rest[:end]
	if p.rest = p.rest[end:]; word == "null" {
		return cell{}, nil
	}
	if _, isNumber := plainNumber(word, decimalPoint); !isNumber && word != "true" && word != "false" {
		return cell{}, fmt.Errorf("%.20q is no JSON value", word)
	}
	return cell{kind: literal, text: word}, nil
}

func (p *jsonParser) container(kind cellKind, closer byte, depth int) (cell, error) {
	c := cell{kind: kind}
	p.rest = p.rest[1:]
	for {
		if next, _ := p.peek(); next == closer {
			p.rest = p.rest[1:]
			return c, nil
		}
		if kind == objectCell {
			name, err := p.string()
			if err == nil {
				_, err = p.accept(":")
			}
			if err != nil {
				return c, err
			}
			c.names = append(c.names, name)
		}
		item, err := p.value(depth + 1)
		if err != nil {
			return c, err
		}
		c.items = append(c.items, item)
		if mark, err := p.accept("," + string(closer)); err != nil || mark == closer {
			return c, err
		}
	}
}

func (p *jsonParser) string() (text string, _ error) {
	if _, err := p.accept(`"`); err != nil {
		return "", err
	}
	escaped := false
	for i := 0; i < len(p.rest); i++ {
		switch p.rest[i] {
		case '\\':
			i, escaped = i+1, true
		case '\n':
			return "", errors.New("a string is not closed")
		case '"':
			text, p.rest = p.rest[:i], p.rest[i+1:]
			if !utf8.ValidString(text) {
				return "", errEncoding
			}
			if escaped {
				return unescape(text)
			}
			return text, nil
		}
	}
	return "", errUnfinished
}

// surrogates matches a backslash, a surrogate pair, or else half a pair as its group.
var surrogates = regexp.MustCompile(`\\\\|\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f]..))`)

// unescape refuses half a surrogate pair, which encoding/json turns into U+FFFD.
func unescape(escaped string) (text string, err error) {
	err = json.Unmarshal([]byte(`"`+escaped+`"`), &text)
	if strings.Contains(text, "\uFFFD") {
		for _, match := range surrogates.FindAllStringSubmatch(escaped, -1) {
			if match[1] != "" {
				return "", fmt.Errorf("%s is half of a character", match[1])
			}
		}
	}
	return text, err
}
