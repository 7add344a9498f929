package vector

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/model"
	"github.com/lancebeam/lancebeam/vector/internal/rabitq"
)

// batchBytes keeps a batch in cache between the merge and the file writer.
const batchBytes = 256 << 10

// entryWriter turns the records of each partition into the columns of the file of entries.
type entryWriter struct {
	out    indexkind.FileWriter
	fields []arrow.Field
	widths []int
	layout model.Layout
	// most is the entries that a batch can hold.
	recordBytes, most int

	ids     []uint64
	columns [][]byte
}

// newEntryWriter takes the most entries that it may hold.
func newEntryWriter(out indexkind.FileWriter, c *model.Coder, most int) *entryWriter {
	w := &entryWriter{
		out: out, fields: c.CodeFields(), widths: codeWidths(c), layout: c.Quantizer().Traits().Layout, recordBytes: idBytes + c.CodeBytes(), most: most,
	}
	if w.columns = make([][]byte, len(w.fields)); w.layout != model.Transposed {
		w.most = wholeBlocks(batchBytes, w.recordBytes)
	}
	return w
}

// codeWidths returns the bytes that a code has in each column.
func codeWidths(c *model.Coder) (widths []int) {
	for _, field := range c.CodeFields() {
		widths = append(widths, model.ValueBytes(field))
	}
	return widths
}

// wholeBlocks returns about as many records as fill some bytes, and never part of a block of signs.
func wholeBlocks(bytes, recordBytes int) int {
	return max(bytes/recordBytes/rabitq.BlockRows, 1) * rabitq.BlockRows
}

func (w *entryWriter) write(p partition) error {
	if w.layout == model.Transposed {
		return w.writeTransposed(p)
	}
	err := p.records(func(records []byte) error {
		for record := range slices.Chunk(records, w.recordBytes) {
			w.ids, record = append(w.ids, binary.LittleEndian.Uint64(record)), record[idBytes:]
			for i, width := range w.widths {
				w.columns[i], record = append(w.columns[i], record[:width]...), record[width:]
			}
			if len(w.ids) == w.most {
				if err := w.flush(); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.flush()
}

// writeTransposed makes a pass for each batch, which needs some of every record.
func (w *entryWriter) writeTransposed(p partition) error {
	for first := 0; first < p.entries; first += w.most {
		rows, seen := min(w.most, p.entries-first), 0
		w.ids, w.columns[0] = resize(w.ids, rows), resize(w.columns[0], rows*w.widths[0])
		err := p.records(func(all []byte) error {
			for some := range slices.Chunk(all, 256*w.recordBytes) {
				w.transpose(some, seen, p.entries, first)
				seen += len(some) / w.recordBytes
			}
			return nil
		})
		if err == nil {
			err = w.flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transpose copies what some records give to the batch. They are the entries
// from seen on of a partition of n, and the batch is its rows from first on.
func (w *entryWriter) transpose(records []byte, seen, n, first int) {
	size, width, codes := w.recordBytes, w.widths[0], w.columns[0]
	count := len(records) / size
	for r := max(first-seen, 0); r < min(count, first+len(w.ids)-seen); r++ {
		w.ids[seen+r-first] = binary.LittleEndian.Uint64(records[r*size:])
	}
	for b := range width {
		at := b*n + seen - first*width
		for r := max(-at, 0); r < min(count, len(codes)-at); r++ {
			codes[at+r] = records[r*size+idBytes+b]
		}
	}
}

func (w *entryWriter) flush() error {
	if len(w.ids) == 0 {
		return nil
	}
	if w.layout == model.Blocked {
		rabitq.PackSigns(w.columns[0], w.widths[0])
	}
	arrays := []arrow.Array{sortkey.Numbers(arrow.PrimitiveTypes.Uint64, w.ids)}
	for i, field := range w.fields {
		arrays, w.columns[i] = append(arrays, arrayOf(field.Type, len(w.ids), w.columns[i])), w.columns[i][:0]
	}
	w.ids = w.ids[:0]
	return w.out.WriteColumns(arrays...)
}
