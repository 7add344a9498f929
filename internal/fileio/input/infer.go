package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	// sampleBytes of the first rows decide the types. A later value that does not
	// fit is an error.
	sampleBytes = 2 << 20
	maxNames    = 10_000
)

// sample is the first rows of an input, by column.
type sample struct {
	names   []string
	columns map[string][]cell
	// fromPaths has the types of the columns that only folder names give.
	fromPaths map[string]arrow.DataType
	// bytes is the rows' size once parsed, and span their size as text.
	rows, bytes, span int64
	// multiline says that a row spans lines.
	multiline bool
	notes     []string
}

func drawSample(ctx context.Context, files []textFile, options Options) (*sample, error) {
	s := &sample{columns: map[string][]cell{}, fromPaths: map[string]arrow.DataType{}}
	for _, task := range files {
		for _, name := range task.Text.Header {
			s.note(name)
		}
		err := task.File.use(ctx, func(r *reader) error { return task.records(r, options.Limits.Share(), s.add) })
		if errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	for _, task := range files {
		for _, field := range task.File.Partition.besides(s.names) {
			s.note(field.Name)
			s.fromPaths[field.Name] = field.Type
		}
	}
	return s, nil
}

func (s *sample) note(name string) {
	if _, ok := s.columns[name]; !ok {
		s.names, s.columns[name] = append(s.names, name), nil
	}
}

func (s *sample) add(row cell) error {
	s.multiline = s.multiline || row.multiline
	for i, name := range row.names {
		s.note(name)
		if c := row.items[i]; c.kind != absent {
			s.columns[name] = append(s.columns[name], c)
			s.multiline = s.multiline || (c.kind == bare && strings.Contains(c.text, "\n"))
		}
	}
	if len(s.names) > maxNames {
		return fmt.Errorf("there are more than %d columns", maxNames)
	}
	s.span += int64(row.span)
	if s.rows, s.bytes = s.rows+1, s.bytes+int64(row.size()); s.bytes >= sampleBytes {
		return errEnough
	}
	return nil
}

// infer returns the type and the style of each selected column.
func (s *sample) infer(options Options, delimiter rune) (*arrow.Schema, []style, error) {
	if s.rows == 0 {
		return nil, nil, ErrEmpty
	}
	// A column that was asked for may first show up after the sample.
	for _, name := range options.Columns {
		if _, err := Find(s.names, name); err != nil && options.TypeOf(name) != nil && s.bytes >= sampleBytes {
			s.note(name)
		}
	}
	names, at, err := options.choose(s.names)
	if err != nil {
		return nil, nil, err
	}
	fields, styles := make([]arrow.Field, len(names)), make([]style, len(names))
	recoded := isLossy(options.Text.encoding())
	var marks []string
	for i, name := range names {
		cells, t := s.columns[s.names[at[i]]], cmp.Or(options.TypeOf(name), s.fromPaths[s.names[at[i]]])
		styles[i] = style{Decimal: options.Text.Decimal, DateOrder: strings.ToLower(options.Text.DateOrder), Recoded: recoded, Inferred: t == nil}
		if t == nil {
			t = styles[i].typeOf(cells)
		}
		if fields[i] = (arrow.Field{Name: name, Type: t, Nullable: true}); !arrow.IsBaseBinary(t.ID()) {
			styles[i].Decimal = cmp.Or(styles[i].Decimal, onlyWay(cells, decimalMarks, plainNumber))
			styles[i].DateOrder = cmp.Or(styles[i].DateOrder, onlyWay(cells, dateOrders, readMoment))
			marks = append(marks, styles[i].Decimal)
		}
	}
	usual := usualMark(marks, delimiter)
	for i := range styles {
		cells := s.columns[s.names[at[i]]]
		styles[i].Usual = usual
		if fields[i].Type.ID() == arrow.STRING {
			s.noteNumbersAsText(fields[i], styles[i], cells)
			continue
		}
		// A type that the user states settles it. A table's leaves only a dot in doubt.
		doubtful := "."
		if styles[i].Inferred {
			fields[i].Type, doubtful = styles[i].typeOf(cells), " .,"
		} else if options.Stated != nil && options.Stated(names[i]) {
			continue
		}
		styles[i].Semicolons = delimiter == ';'
		styles[i].Unproven = styles[i].unprovenMarks(doubtful, cells, options.Text.Decimal != "")
	}
	if len(s.columns[""]) > 0 {
		s.notes = append(s.notes, "a column of the input has no name, and is left out")
	}
	return arrow.NewSchema(fields, nil), styles, nil
}

// usualMark returns the decimal mark that nothing in a file speaks against, given
// those that its columns show. Semicolons are common where it is a comma.
func usualMark(shown []string, delimiter rune) string {
	if delimiter == ';' {
		return consensus(shown)
	} else if slices.Contains(shown, decimalComma) {
		return ""
	}
	return decimalPoint
}

// noteNumbersAsText names the value that makes text of a column of mostly numbers.
func (s *sample) noteNumbersAsText(field arrow.Field, spelling style, cells []cell) {
	if !spelling.Inferred {
		return
	}
	numbers, odd := 0, ""
	floats := array.NewFloat64Builder(memory.DefaultAllocator)
	for _, c := range cells {
		if _, err := spelling.number(c); err == nil {
			numbers++
		}
		if odd == "" && !spelling.suggests(floats, c) {
			odd = c.text
		}
	}
	if odd != "" && numbers > 0 && 2*numbers >= len(cells) {
		s.notes = append(s.notes, fmt.Sprintf(
			"column %q is read as text because of values such as %.40q; for numbers, state its type with --column_type", field.Name, odd))
	}
}

// onlyWay returns the way of reading that some cells need and none rules out.
func onlyWay[T any](cells []cell, ways [2]string, read func(text, way string) (T, bool)) string {
	var needed []string
	for _, c := range cells {
		text := strings.TrimSpace(c.text)
		if c.kind == literal || isDigits(text) {
			continue
		}
		_, first := read(text, ways[0])
		if _, second := read(text, ways[1]); first && !second {
			needed = append(needed, ways[0])
		} else if second && !first {
			needed = append(needed, ways[1])
		}
	}
	return consensus(needed)
}

// consensus returns what all the votes say, blank ones aside.
func consensus(votes []string) string {
	agreed := cmp.Or(votes...)
	if slices.ContainsFunc(votes, func(vote string) bool { return vote != "" && vote != agreed }) {
		return ""
	}
	return agreed
}

// guesses are tried in order. Text, which holds anything, is the last resort.
var guesses = []arrow.DataType{
	arrow.FixedWidthTypes.Boolean, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float64,
	arrow.FixedWidthTypes.Date32, &arrow.TimestampType{Unit: arrow.Microsecond}, arrow.FixedWidthTypes.Timestamp_us,
	&arrow.TimestampType{Unit: arrow.Nanosecond}, arrow.FixedWidthTypes.Timestamp_ns,
}

func (s style) typeOf(cells []cell) arrow.DataType {
	cells = slices.DeleteFunc(slices.Clone(cells), func(c cell) bool {
		return c.kind == absent || (c.kind < listCell && isMissing(strings.TrimSpace(c.text)))
	})
	if !slices.ContainsFunc(cells, func(c cell) bool { return !isAddress(c) }) {
		return arrow.BinaryTypes.String
	}
	if cells[0].kind >= listCell {
		return s.nestedType(cells)
	}
	for _, t := range guesses {
		b := array.NewBuilder(memory.DefaultAllocator, t)
		if !slices.ContainsFunc(cells, func(c cell) bool { return !s.suggests(b, c) }) {
			return t
		}
	}
	return arrow.BinaryTypes.String
}

// suggests is stricter than fitting: 1.0 fits an integer, but suggests a float.
// An ambiguous value passes, so that reading it reports its line.
func (s style) suggests(b array.Builder, c cell) bool {
	c.text = strings.TrimSpace(c.text)
	switch id := b.Type().ID(); {
	case c.kind == quoted && id != arrow.DATE32 && id != arrow.TIMESTAMP:
		return false
	case arrow.IsInteger(id):
		if text, _ := s.number(c); strings.Contains(text, ".") {
			return false
		}
	case id == arrow.DATE32:
		if m, _ := s.moment(c.text); m.timed {
			return false
		}
	}
	err := s.addValue(b, c)
	return err == nil || errors.Is(err, errAmbiguous)
}

func (s style) nestedType(cells []cell) arrow.DataType {
	parts := sample{columns: map[string][]cell{}}
	for _, c := range cells {
		for i, item := range c.items {
			name := "item"
			if c.kind == objectCell {
				name = c.names[i]
			}
			parts.note(name)
			parts.columns[name] = append(parts.columns[name], item)
		}
	}
	if cells[0].kind == listCell {
		return arrow.ListOf(s.typeOf(parts.columns["item"]))
	}
	var fields []arrow.Field
	for _, name := range parts.names {
		fields = append(fields, arrow.Field{Name: name, Type: s.typeOf(parts.columns[name]), Nullable: true})
	}
	return arrow.StructOf(fields...)
}
