package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/lancebeam/lancebeam/internal/base/pool"
)

const (
	headBytes = 256 << 10
	// textTaskBytes is below taskBytes because text is slow to parse.
	textTaskBytes = 32 << 20
	byteOrderMark = "\xEF\xBB\xBF"
)

// TextOptions settles what a text file leaves open. The zero value leaves it all
// to be found out.
type TextOptions struct {
	Delimiter, Decimal, DateOrder, Encoding string
	Multiline                               bool
}

func (o TextOptions) check() error {
	switch {
	case utf8.RuneCountInString(o.delimiter()) > 1 || strings.ContainsAny(o.Delimiter, "\"\r\n"):
		return fmt.Errorf("the delimiter must be one character or tab, not %q", o.Delimiter)
	case !slices.Contains([]string{"", decimalPoint, decimalComma}, o.Decimal):
		return fmt.Errorf("the decimal mark must be . or , and not %q", o.Decimal)
	case !slices.Contains([]string{"", dayFirst, monthFirst}, strings.ToLower(o.DateOrder)):
		return fmt.Errorf("the date order must be dmy or mdy, not %q", o.DateOrder)
	}
	if _, err := htmlindex.Get(cmp.Or(o.Encoding, "utf-8")); err != nil {
		return fmt.Errorf("there is no encoding %q; try windows-1252, utf-16le or shift_jis", o.Encoding)
	}
	return nil
}

func (o TextOptions) delimiter() string {
	if o.Delimiter == `\t` || strings.EqualFold(o.Delimiter, "tab") {
		return "\t"
	}
	return o.Delimiter
}

// Text says how to read a text file.
type Text struct {
	// Encoding is empty for UTF-8. A byte order mark overrules it.
	Encoding string `json:",omitempty"`
	// Returns says that the header of a CSV file ends in a lone carriage return.
	Returns bool `json:",omitempty"`
	// Start is where the rows begin in the decoded text, and Lines how many lines come before.
	Start int64
	Lines int
	// Array says that JSON is one array with a row to a line, so it can be cut at lines.
	Array bool `json:",omitempty"`
	// Header is nil for JSON.
	Header    []string
	Delimiter rune
	// Spaced says that blanks follow the delimiters.
	Spaced bool `json:",omitempty"`
	// Styles has one entry for each column that is read.
	Styles []style
	// Selective lets the file have columns that are not read.
	Selective bool `json:",omitempty"`
}

// cell is a value as the text has it.
type cell struct {
	kind cellKind
	// multiline says that a row cannot be read from one line alone, and span is
	// how many bytes of the text it took. Only rows have them.
	multiline bool
	span      uint32
	text      string
	// items are a list's or an object's, and names an object's.
	items []cell
	names []string
}

type cellKind uint8

const (
	absent cellKind = iota
	// bare is a CSV field, which may be anything.
	bare
	// literal is a JSON number or boolean.
	literal
	quoted
	listCell
	objectCell
)

// lineError is a fault in a line, counted from where reading began.
type lineError struct {
	line int
	error
}

// errEnough ends a reading early.
var errEnough = errors.New("enough")

// sniff finds a file's layout, and about how long its text is.
func sniff(f File, r *reader, options Options) (t *Text, size int64, _ error) {
	t, share := &Text{Encoding: options.Text.encoding(), Selective: len(options.Columns) > 0}, options.Limits.Share()
	stored := r.stream(share)
	text, done, err := t.decode(f, r, stored, share)
	if err != nil {
		return nil, 0, err
	}
	defer done()
	head, err := io.ReadAll(io.LimitReader(text, headBytes))
	if err != nil {
		return nil, 0, err
	}
	size = int64(float64(f.Size) / float64(max(stored.used(), 1)) * float64(len(head)))
	if rest := bytes.TrimLeft(head, "[ \t\r\n\x1E"+byteOrderMark); len(rest) == 0 || (rest[0] == '{' && bytes.IndexByte(rest, 0) != 1) {
		t.Array = arrayOfLines.Match(head)
		return t, size, nil
	}
	key := options.Key
	if slices.ContainsFunc(f.Partition, func(p partition) bool { return fold(p.Name) == fold(key) }) {
		key = ""
	}
	if options.Key == "" {
		err = t.firstLineHeader(head, options.Text.delimiter())
	} else {
		err = t.findHeader(head, key, options.Text.delimiter(), max(2-len(f.Partition), 1))
	}
	if err != nil {
		return nil, 0, err
	}
	_, _, err = options.choose(slices.Concat(t.Header, Names(arrow.NewSchema(f.Partition.besides(t.Header), nil))))
	return t, size, err
}

// records hands use each row of the task, as an object that is valid during the call.
func (t Task) records(r *reader, share int64, use func(row cell) error) (err error) {
	start, end := int64(0), r.Size()
	if t.To > 0 {
		if start, err = lineStart(r, t.From); err == nil {
			end, err = lineStart(r, t.To)
		}
		if err != nil || start == end {
			return err
		}
	}
	text, done, err := t.Text.decode(t.File, r, bufio.NewReaderSize(io.NewSectionReader(r, start, end-start), r.bufferSize(share, 1)), share)
	if err != nil {
		return err
	}
	defer done()
	if start == 0 {
		if _, err := io.CopyN(io.Discard, text, t.Text.Start); err != nil {
			return err
		}
	}
	if t.Text.Array {
		text = enclose(text, start == 0, end == r.Size())
	}
	limited := &rowLimit{Reader: text, limit: share / 16}
	read := t.Text.readJSON
	if t.Text.Header != nil {
		read = t.Text.readCSV
	}
	err = read(limited, func(row cell) error {
		limited.read = 0
		return use(row)
	})
	if at, ok := errors.AsType[lineError](err); ok {
		err = fmt.Errorf("line %d: %w", cmp.Or(linesBefore(r, start), t.Text.Lines)+at.line, at.error)
		if t.To > 0 && errors.Is(err, errShape) {
			err = fmt.Errorf("%w; if values span lines, say so with --multiline", err)
		}
	}
	return err
}

// rowLimit keeps an unclosed quote or bracket from swallowing a whole file.
type rowLimit struct {
	io.Reader
	read, limit int64
}

func (r *rowLimit) Read(buf []byte) (int, error) {
	if r.read > r.limit {
		return 0, fmt.Errorf("a row runs on for more than %d bytes: close its quote or bracket, or raise --memory", r.limit)
	}
	n, err := r.Reader.Read(buf)
	r.read += int64(n)
	return n, err
}

// lineStart returns the first start of a line at or after offset.
func lineStart(r *reader, offset int64) (int64, error) {
	if offset == 0 {
		return 0, nil
	}
	rest := bufio.NewReaderSize(io.NewSectionReader(r, offset-1, r.Size()), 16<<10)
	for offset--; ; {
		skipped, err := rest.ReadSlice('\n')
		if offset += int64(len(skipped)); err == nil || errors.Is(err, io.EOF) {
			return offset, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return 0, err
		}
	}
}

// linesBefore serves only a message, so it counts as far as it can read.
func linesBefore(r *reader, offset int64) (lines int) {
	var err error
	text := io.NewSectionReader(r, 0, offset)
	for buf := make([]byte, 1<<20); err == nil; {
		var n int
		n, err = text.Read(buf)
		lines += bytes.Count(buf[:n], []byte{'\n'})
	}
	return lines
}

// textFile is a task for a whole file, with the estimated size of its decoded text.
type textFile struct {
	Task
	size int64
}

func openText(ctx context.Context, files []File, options Options) (*Input, error) {
	whole, err := pool.Map(ctx, options.Limits, files, func(ctx context.Context, f File) (textFile, error) {
		task := textFile{Task: Task{File: f}}
		err := f.use(ctx, func(r *reader) (err error) {
			task.Text, task.size, err = sniff(f, r, options)
			return err
		})
		return task, err
	})
	if err != nil {
		return nil, err
	}
	s, err := drawSample(ctx, whole, options)
	if err != nil {
		return nil, err
	}
	in := &Input{}
	var styles []style
	if in.Schema, styles, err = s.infer(options, whole[0].Text.Delimiter); err != nil {
		return nil, fmt.Errorf("input %s: %w", files[0].Path, err)
	}
	in.Notes = s.notes
	for _, task := range whole {
		task.Text.Styles = styles
		rows := task.size * s.rows / max(s.span, 1)
		in.add(part{tasks: task.cut(s.multiline || options.Text.Multiline), rows: rows, bytes: rows * (s.bytes / s.rows)})
	}
	return in, nil
}

// cut divides a file at lines, where that is possible. If a row does span a cut,
// the task before it ends inside a quote or bracket, and fails.
func (t Task) cut(multiline bool) (tasks []Task) {
	if multiline || t.File.Format != formatText || t.Text.Encoding != "" || t.Text.Returns || t.File.Size <= textTaskBytes {
		return []Task{t}
	}
	for ; t.From < t.File.Size; t.From = t.To {
		t.To = min(t.From+textTaskBytes, t.File.Size)
		tasks = append(tasks, t)
	}
	return tasks
}

func (t Task) readText(r *reader, want *arrow.Schema, share int64, use func([]arrow.Array) error) error {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, want)
	rows, size := 0, 0
	flush := func() error {
		rows, size = 0, 0
		return Pick(builder.NewRecordBatch(), want, use)
	}
	names, places := Names(want), map[string]int{}
	cells := make([]*cell, len(names))
	fromPath := make([]cell, len(names))
	for i, name := range names {
		fromPath[i] = t.File.Partition.value(name)
	}
	var useErr error // is no fault of the line at hand
	err := t.records(r, share, func(row cell) error {
		if err := t.Text.arrange(row, names, places, cells); err != nil {
			return err
		}
		for i, c := range cells {
			if c == &noCell {
				c = &fromPath[i]
			}
			if err := t.Text.Styles[i].add(builder.Field(i), *c); err != nil {
				return fmt.Errorf("column %q: %w", names[i], err)
			}
			size += c.size()
		}
		if rows++; rows == batchRows || size >= batchBytes {
			useErr = flush()
		}
		return useErr
	})
	if err != nil {
		return cmp.Or(useErr, err)
	}
	return flush()
}

// arrange puts a row's values in the order of names. places remembers where each
// name goes.
func (t *Text) arrange(row cell, names []string, places map[string]int, cells []*cell) error {
	for i := range cells {
		cells[i] = &noCell
	}
	for i, name := range row.names {
		at, known := places[name]
		if !known {
			// A near name counts only where the row lacks the exact one.
			if at, _ = Find(names, name); at >= 0 && names[at] != name && slices.Contains(row.names, names[at]) {
				at = -1
			}
			if len(places) < maxNames {
				places[name] = at
			}
		}
		switch {
		case at >= 0 && cells[at] != &noCell:
			return errTwice(name)
		case at >= 0:
			cells[at] = &row.items[i]
		case !t.Selective && !isIncidental(name) && row.items[i].kind != absent:
			return fmt.Errorf("column %q is not in the first rows of the input: name the columns to merge with --columns", name)
		}
	}
	return nil
}

var noCell cell

func (c cell) size() int {
	size := 8 + len(c.text)
	for _, item := range c.items {
		size += item.size()
	}
	return size
}
