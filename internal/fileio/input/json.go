package input

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// arrayOfLines matches the start of an array that has one row to a line.
var arrayOfLines = regexp.MustCompile(`^\s*\[\s*\{.*\},\r?\n`)

// enclose gives a run of such lines the brackets that are elsewhere in the file.
func enclose(lines io.Reader, first, last bool) io.Reader {
	if !first {
		lines = io.MultiReader(strings.NewReader("["), lines)
	}
	if !last {
		lines = io.MultiReader(lines, strings.NewReader("]"))
	}
	return lines
}

// newJSON lets names repeat, because the columns refuse that at less cost.
func newJSON(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true))
}

// readJSON reads objects that follow each other, usually one to a line. They may
// also span lines, or be the items of an array.
func (t *Text) readJSON(r io.Reader, use func(row cell) error) error {
	lines := &lineCounter{Reader: transform.NewReader(r, &strictJSON{})}
	d := newJSON(lines)
	row := cell{kind: objectCell}
	for {
		start := d.InputOffset()
		token, err := d.ReadToken()
		line := lines.at(d.InputOffset())
		switch kind := token.Kind(); {
		case errors.Is(err, io.EOF):
			return nil
		case (kind == '[' && d.StackDepth() == 1) || kind == ']':
			continue
		case kind == '{':
			row, err = readItems(d, cell{kind: objectCell, names: row.names[:0], items: row.items[:0]})
		case err == nil:
			return shapef(line, "each row must be a JSON object")
		}
		if malformed, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if d.StackDepth() == 0 || malformed.JSONPointer == "" {
				line = lines.at(malformed.ByteOffset)
			}
			if errors.Is(err, io.ErrUnexpectedEOF) {
				return shapef(line, "the JSON is cut short")
			} else if strings.Contains(err.Error(), "invalid UTF-8") {
				return lineError{line, errEncoding}
			}
			return shapef(line, "the JSON has an %v", malformed.Err)
		}
		if err == nil {
			row.span = uint32(d.InputOffset() - start)
			row.multiline = (d.StackDepth() > 0 && !t.Array) || lines.at(d.InputOffset()) > line
			err = use(row)
		}
		if err != nil {
			return lineError{line, err}
		}
	}
}

// parseJSON reads a list or an object that is written in a field.
func parseJSON(text string) (cell, bool) {
	strict, _, _ := transform.Bytes(&strictJSON{}, []byte(text))
	d := newJSON(bytes.NewBuffer(strict))
	c, err := readCell(d)
	return c, err == nil && d.InputOffset() == int64(len(strict))
}

// readCell keeps the order of fields and the spelling of numbers.
func readCell(d *jsontext.Decoder) (cell, error) {
	token, err := d.ReadToken()
	switch token.Kind() {
	case '{':
		return readItems(d, cell{kind: objectCell})
	case '[':
		return readItems(d, cell{kind: listCell})
	case '"':
		return cell{kind: quoted, text: token.String()}, nil
	case '0', 't', 'f':
		text := token.String()
		if strings.HasSuffix(text, standInExponent) {
			text = fromStandIns.Replace(text)
		}
		return cell{kind: literal, text: text}, nil
	}
	return cell{}, err
}

// readItems reads the rest of a list or an object that has been opened.
func readItems(d *jsontext.Decoder, c cell) (cell, error) {
	if d.StackDepth() > schema.MaxDepth {
		return c, errors.New("the JSON nests too deeply")
	}
	for kind := d.PeekKind(); kind != '}' && kind != ']'; kind = d.PeekKind() {
		if c.kind == objectCell {
			name, err := d.ReadToken()
			if err != nil {
				return c, err
			}
			c.names = append(c.names, name.String())
		}
		item, err := readCell(d)
		if err != nil {
			return c, err
		}
		c.items = append(c.items, item)
	}
	_, err := d.ReadToken()
	return c, err
}

// appendJSON undoes [readCell].
func (c cell) appendJSON(dst []byte) []byte {
	switch c.kind {
	case absent:
		return append(dst, "null"...)
	case quoted:
		dst, _ = jsontext.AppendQuote(dst, c.text) // the decoder has checked it
		return dst
	case bare, literal:
		return append(dst, c.text...)
	}
	brackets := map[cellKind]string{listCell: "[]", objectCell: "{}"}[c.kind]
	dst = append(dst, brackets[0])
	for i, item := range c.items {
		if i > 0 {
			dst = append(dst, ',')
		}
		if c.kind == objectCell {
			dst = append(cell{kind: quoted, text: c.names[i]}.appendJSON(dst), ':')
		}
		dst = item.appendJSON(dst)
	}
	return append(dst, brackets[1])
}

// Python writes NaN and Infinity, which the decoder refuses. They pass through it
// as numbers that no float can hold.
const standInExponent = "e9999999"

var (
	// The blanks keep a stand-in from joining a digit next to it.
	standIns = [][2]string{
		{"NaN", " 1" + standInExponent + " "}, {"Infinity", " 2" + standInExponent + " "}, {"-Infinity", " -2" + standInExponent + " "},
		{byteOrderMark, " "}, {"\x1A", " "}, {"\x1E", " "},
	}
	fromStandIns = strings.NewReplacer("1"+standInExponent, "NaN", "2"+standInExponent, "Infinity")
)

// strictJSON rewrites what people's JSON has outside its strings and the standard
// lacks: NaN, Infinity, marks or commas between records, and a comma before a closing bracket.
type strictJSON struct {
	quoted, escaped bool
	depth           int
}

func (s *strictJSON) Reset() { *s = strictJSON{} }

func (s *strictJSON) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	const lookahead = 256
	for ; read < len(src); read, written = read+1, written+1 {
		if len(dst)-written < 16 {
			return written, read, transform.ErrShortDst
		}
		b := src[read]
		switch dst[written] = b; {
		case s.quoted:
			s.quoted, s.escaped = s.escaped || b != '"', !s.escaped && b == '\\'
		case b == '"':
			s.quoted = true
		case b == '{' || b == '[':
			s.depth++
		case b == '}' || b == ']':
			s.depth--
		case b == ',' || b == 'N' || b == 'I' || (b == '-' && (read+1 == len(src) || src[read+1] == 'I')) ||
			b == byteOrderMark[0] || b == 0x1A || b == 0x1E:
			rest := src[read:min(read+lookahead, len(src))]
			next := bytes.TrimLeft(rest[1:], " \t\r\n")
			if len(next) < len("Infinity") && len(rest) < lookahead && !atEOF {
				return written, read, transform.ErrShortSrc
			} else if b == ',' {
				if s.depth == 0 || (len(next) > 0 && (next[0] == ']' || next[0] == '}')) {
					dst[written] = ' '
				}
				continue
			}
			for _, pair := range standIns {
				if bytes.HasPrefix(rest, []byte(pair[0])) {
					read, written = read+len(pair[0])-1, written+copy(dst[written:], pair[1])-1
				}
			}
		}
	}
	return written, read, nil
}

// lineCounter finds the line of an offset that its reader has passed. The offsets
// must not decrease.
type lineCounter struct {
	io.Reader
	read   int64
	breaks []int64
	passed int
}

func (c *lineCounter) Read(buf []byte) (int, error) {
	n, err := c.Reader.Read(buf)
	for line := range bytes.Lines(buf[:n]) {
		if c.read += int64(len(line)); line[len(line)-1] == '\n' {
			c.breaks = append(c.breaks, c.read)
		}
	}
	return n, err
}

func (c *lineCounter) at(offset int64) int {
	for len(c.breaks) > 0 && c.breaks[0] <= offset {
		c.breaks, c.passed = c.breaks[1:], c.passed+1
	}
	return c.passed + 1
}
