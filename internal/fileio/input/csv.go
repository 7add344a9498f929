package input

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/transform"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

// titleLines is how far down the header may be.
const titleLines = 100

// errShape marks a row that is not whole.
var errShape = errors.New("malformed row")

func shapef(line int, format string, args ...any) error {
	return lineError{line, errclass.Mark(fmt.Errorf(format, args...), errShape)}
}

var errEncoding = errors.New("the text is not UTF-8, or not in the encoding that was named: name its own, such as --encoding windows-1252 or utf-16le")

func (t *Text) newCSV(r io.Reader) *csv.Reader {
	rows := csv.NewReader(r)
	rows.Comma, rows.FieldsPerRecord, rows.TrimLeadingSpace, rows.ReuseRecord = t.Delimiter, -1, t.Spaced, true
	return rows
}

// findHeader takes the first line that has the key's name among its fields, by
// whichever delimiter. It was a title if one of the next two lines is no row of it,
// and has the key among more fields. Without a key, the first line is the header.
// A header has at least fewest fields.
func (t *Text) findHeader(head []byte, key, delimiter string, fewest int) error {
	delimiters := cmp.Or(delimiter, ",;\t|")
	text := bytes.Clone(head)
	for i, b := range head {
		if b == '\r' && !bytes.HasPrefix(head[i+1:], []byte{'\n'}) {
			text[i] = '\n'
		}
	}
	var seen []string
	offset, sinceFound := 0, 0
	for line := 0; line < titleLines && offset < len(text) && sinceFound < 2; line++ {
		first, _, _ := bytes.Cut(text[offset:], []byte{'\n'})
		blank := len(bytes.Trim(first, " \r"+delimiters)) == 0
		if t.Header != nil && !blank {
			sinceFound++
			rows := t.newCSV(bytes.NewReader(text[offset:]))
			if fields, err := rows.Read(); key == "" || (err == nil && len(fields) == len(t.Header)) {
				offset += int(rows.InputOffset())
				continue
			}
		}
		for _, d := range delimiters {
			try := *t
			try.Delimiter, try.Spaced = d, d != '\t' && bytes.Contains(first, []byte(string(d)+" "))
			rows := try.newCSV(bytes.NewReader(text[offset:]))
			names, err := rows.Read()
			if err != nil || blank || len(names) < fewest {
				continue
			}
			try.Header, try.Start = trimAll(names), int64(offset)+rows.InputOffset()
			try.Lines, try.Returns = bytes.Count(text[:try.Start], []byte{'\n'}), head[try.Start-1] == '\r'
			if len(names) > len(seen) {
				seen = try.Header
			}
			if len(names) > len(t.Header) && (key == "" || slices.ContainsFunc(try.Header, func(name string) bool { return fold(name) == fold(key) })) {
				*t = try
			}
		}
		offset += len(first) + 1
	}
	switch {
	case !(style{Recoded: isLossy(t.Encoding)}).isText(strings.Join(t.Header, "")) || (t.Header == nil && bytes.IndexByte(text, 0) >= 0):
		return fmt.Errorf("it is not Parquet, Arrow or JSON, and as CSV %w", errEncoding)
	case t.Header != nil:
		return nil
	case seen == nil:
		return fmt.Errorf("found no header with the key %q and another column; if the delimiter is unusual, give --delimiter, and if it is JSON, remove all else from the file", key)
	}
	_, err := Find(seen, key)
	return fmt.Errorf("found no header: %w; --right_on names the input's key", err)
}

// firstLineHeader is for an input without a key, by which a header could be told from a
// title or a row. So it refuses a first line that looks like either.
func (t *Text) firstLineHeader(head []byte, delimiter string) error {
	if err := t.findHeader(head, "", delimiter, 1); t.Header == nil && bytes.IndexByte(head, 0) < 0 {
		return errors.New("its first lines are neither a CSV header nor JSON")
	} else if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Clone(t.Header), isBlank)
	isName := func(name string) bool { return strings.ContainsFunc(name, unicode.IsLetter) }
	// pandas leaves the first name out, and some programs end each line with a delimiter.
	inner := t.Header[1:max(len(t.Header)-1, 1)]
	isTitle := slices.Contains(inner, "") || len(names) == 1 && len(t.Header) > 1 && t.Header[0] != ""
	if !slices.ContainsFunc(names, isName) || isTitle || strings.HasPrefix(names[0], "#") {
		return fmt.Errorf("line %d, %.60q, does not look like a header: the first line must name the columns", t.Lines, strings.Join(t.Header, string(t.Delimiter)))
	}
	return nil
}

func trimAll(texts []string) []string {
	trimmed := make([]string, len(texts))
	for i, text := range texts {
		trimmed[i] = strings.Trim(strings.TrimSpace(text), byteOrderMark)
	}
	return trimmed
}

func isBlank(text string) bool { return strings.Trim(strings.TrimSpace(text), "\x1A") == "" }

func hasText(fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool { return !isBlank(field) })
}

// returns prepares carriage returns for encoding/csv, which ends no line at a lone
// one, and drops the one before a line feed even between quotes.
type returns struct{ endLines, quoted bool }

func (r *returns) Reset() { r.quoted = false }

func (r *returns) Transform(dst, src []byte, atEOF bool) (written, read int, _ error) {
	for read < len(src) {
		plain, rest, found := bytes.Cut(src[read:], []byte{'\r'})
		n := copy(dst[written:], plain)
		r.quoted = r.quoted != (bytes.Count(plain[:n], []byte{'"'})%2 == 1)
		written, read = written+n, read+n
		ending := "\r"
		switch {
		case n == len(plain) && !found:
			continue
		case len(dst)-written < 2:
			return written, read, transform.ErrShortDst
		case len(rest) == 0 && !atEOF:
			return written, read, transform.ErrShortSrc
		case r.quoted && len(rest) > 0 && rest[0] == '\n':
			ending = "\r\r"
		case !r.quoted && r.endLines:
			ending = "\n"
		}
		written, read = written+copy(dst[written:], ending), read+1
	}
	return written, read, nil
}

// readCSV leaves the values as text: Arrow's CSV reader knows one spelling of each type.
func (t *Text) readCSV(r io.Reader, use func(row cell) error) error {
	rows := t.newCSV(transform.NewReader(r, &returns{endLines: t.Returns}))
	row := cell{kind: objectCell, names: t.Header, items: make([]cell, len(t.Header))}
	needed := len(t.Header)
	for t.Header[needed-1] == "" {
		needed--
	}
	for {
		start := rows.InputOffset()
		fields, err := rows.Read()
		row.span = uint32(rows.InputOffset() - start)
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return shapef(malformed.StartLine, `%v: put the value between quotes, and write each quote in it as ""`, malformed.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Files that were joined end to end repeat their header.
		if !hasText(fields) || (strings.Contains(fields[0], t.Header[0]) && slices.Equal(trimAll(fields), t.Header)) {
			continue
		}
		line, _ := rows.FieldPos(0)
		if len(fields) < needed || hasText(fields[needed:]) {
			return shapef(line, "%.80q has %d fields, and the header has %d: remove the line, or quote the values that hold %q",
				strings.Join(fields, string(t.Delimiter)), len(fields), needed, t.Delimiter)
		}
		for i, field := range fields[:needed] {
			if row.items[i] = (cell{kind: bare, text: field}); field == "" {
				row.items[i].kind = absent
			}
		}
		if err := use(row); err != nil {
			return lineError{line, err}
		}
	}
}
