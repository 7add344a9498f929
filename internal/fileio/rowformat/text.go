package rowformat

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/width"

	"github.com/lancebeam/lancebeam/internal/base/printable"
)

func columnsOf(batch arrow.RecordBatch) []column {
	columns := make([]column, batch.NumCols())
	for i := range columns {
		columns[i] = columnOf(batch.Column(i))
	}
	return columns
}

// writeLines writes a line for each row of a batch.
func writeLines(out *bufio.Writer, batch arrow.RecordBatch, line appender) error {
	var buffer []byte
	for row := range int(batch.NumRows()) {
		buffer = append(line(buffer[:0], row), '\n')
		if _, err := out.Write(buffer); err != nil {
			return err
		}
	}
	return nil
}

type jsonWriter struct{ out *bufio.Writer }

func (w jsonWriter) Write(batch arrow.RecordBatch) error {
	return writeLines(w.out, batch, objectText(batch.Schema().Fields(), batch.Column))
}

func (jsonWriter) Close() error { return nil }

// csvWriter leaves a null empty and quotes an empty string, which encoding/csv cannot.
type csvWriter struct {
	out            *bufio.Writer
	forSpreadsheet bool
}

func newCSVWriter(out *bufio.Writer, schema *arrow.Schema, forSpreadsheet bool) (Writer, error) {
	w := csvWriter{out, forSpreadsheet}
	var header []byte
	if forSpreadsheet {
		header = []byte("\ufeff") // without which Excel does not assume UTF-8
	}
	for i, field := range schema.Fields() {
		if i > 0 {
			header = append(header, ',')
		}
		header = w.appendText(header, []byte(field.Name))
	}
	_, err := out.Write(append(header, '\n'))
	return w, err
}

func (w csvWriter) Write(batch arrow.RecordBatch) error {
	columns := columnsOf(batch)
	var text []byte
	return writeLines(w.out, batch, func(line []byte, row int) []byte {
		for i, c := range columns {
			if i > 0 {
				line = append(line, ',')
			}
			switch {
			case c.isNull(row):
			case c.kind == bare || c.kind == float:
				line = c.text(line, row)
			default:
				text = c.text(text[:0], row)
				line = w.appendText(line, text)
			}
		}
		return line
	})
}

func (w csvWriter) appendText(line, text []byte) []byte {
	// Some spreadsheets also divide cells at tabs and semicolons.
	if len(text) > 0 && !bytes.ContainsAny(text, ",\"\r\n\t;") && !w.mustDefuse(text) {
		return append(line, text...)
	}
	if line = append(line, '"'); w.mustDefuse(text) {
		line = append(line, '\'')
	}
	return append(append(line, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

// mustDefuse reports whether a spreadsheet might run the text. A negative number is harmless.
func (w csvWriter) mustDefuse(text []byte) bool {
	if !w.forSpreadsheet {
		return false
	}
	text = bytes.TrimLeft(text, " ")
	if len(text) == 0 || text[0] == '-' && len(bytes.Trim(text[1:], "0123456789.")) == 0 {
		return false
	}
	return strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

func (csvWriter) Close() error { return nil }

const (
	// The first rows decide the columns' widths.
	sampleRows  = 1000
	sampleBytes = 4 << 20
	// A longer value is shown whole, and pushes the rest of its line aside.
	widestColumn = 60
)

// tableWriter aligns columns. text/tabwriter would hold every row, and take wide
// characters for narrow ones.
type tableWriter struct {
	out       *bufio.Writer
	held      [][]string
	heldBytes int
	// widths is nil while rows are held.
	widths []int
}

func newTableWriter(out *bufio.Writer, schema *arrow.Schema) Writer {
	var header []string
	for _, field := range schema.Fields() {
		header = append(header, printable.Escape(field.Name))
	}
	return &tableWriter{out: out, held: [][]string{header}}
}

func (w *tableWriter) Write(batch arrow.RecordBatch) error {
	columns := columnsOf(batch)
	for row := range int(batch.NumRows()) {
		cells := make([]string, len(columns))
		for i, c := range columns {
			if cells[i] = "null"; !c.isNull(row) {
				cells[i] = printable.Escape(string(c.text(nil, row)))
			}
			w.heldBytes += len(cells[i])
		}
		if w.held = append(w.held, cells); w.widths != nil || len(w.held) > sampleRows || w.heldBytes > sampleBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *tableWriter) Close() error { return w.flush() }

func (w *tableWriter) flush() error {
	if w.widths == nil {
		w.widths = make([]int, len(w.held[0]))
		for _, cells := range w.held {
			for i, cell := range cells {
				w.widths[i] = min(max(w.widths[i], shownWidth(cell)), widestColumn)
			}
		}
	}
	for _, cells := range w.held {
		for i, cell := range cells[:len(cells)-1] {
			cells[i] += strings.Repeat(" ", max(w.widths[i]-shownWidth(cell), 0))
		}
		if _, err := w.out.WriteString(strings.Join(cells, "  ") + "\n"); err != nil {
			return err
		}
	}
	w.held = w.held[:0]
	return nil
}

func shownWidth(text string) (cells int) {
	for _, r := range text {
		if cells++; r >= 0x1100 {
			if k := width.LookupRune(r).Kind(); k == width.EastAsianWide || k == width.EastAsianFullwidth {
				cells++
			}
		}
	}
	return cells
}
