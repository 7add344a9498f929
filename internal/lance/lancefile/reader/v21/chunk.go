package v21

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// chunkDecoder holds the scratch space for one read of a mini-block page.
//
// A chunk is a header and then its buffers, each padded to 8 bytes. The header
// has a u16 count of levels, a u16 size for each kind of level that the page has,
// and the size of each value buffer.
type chunkDecoder struct {
	*miniBlock
	target         *target
	reps, defs     levelDecoder
	indices        *collect.Builder
	buffers        [][]byte // repetition levels, definition levels, values
	rows, selected []lancefile.Range
	starts         []int
}

func newChunkDecoder(p *miniBlock, t *target) (_ *chunkDecoder, err error) {
	// The width of the indices is the codec's, whatever the field's key type says.
	indexType := arrow.Null
	if p.dictionary != nil {
		if indexType, err = collect.IndexType(codec.WordBits(p.values)); err != nil {
			return nil, err
		}
	}
	arena := t.values.Arena()
	d := &chunkDecoder{miniBlock: p, target: t, indices: arena.New(indexType), buffers: make([][]byte, 2+p.values.Buffers())}
	d.reps.out, d.defs.out = arena.New(arrow.PrimitiveTypes.Uint16), arena.New(arrow.PrimitiveTypes.Uint16)
	return d, t.check(p.layers)
}

func (d *chunkDecoder) free() {
	d.reps.out.Free()
	d.defs.out.Free()
	d.indices.Free()
}

// decode appends what c holds of the ranges, and returns those that are not over.
func (d *chunkDecoder) decode(c *chunk, data []byte, ranges []lancefile.Range) (rest []lancefile.Range, err error) {
	d.rows, rest = column.Clip(d.rows[:0], ranges, c.rows)
	declared, err := d.cutBuffers(data)
	if err != nil {
		return nil, err
	}
	l, err := d.decodeLevels(declared, c.values)
	if err != nil {
		return nil, err
	}
	run := codec.Run{Buffers: d.buffers[2:], Len: c.values, Picks: d.rows}
	if len(l.rep) > 0 {
		run.Picks, err = d.addLists(c, l)
	} else {
		for _, r := range d.rows {
			d.target.add(d.layers, l.slice(int(r.Start), int(r.End)), int(r.Len()))
		}
	}
	if err != nil || len(run.Picks) == 0 {
		return rest, err
	}
	return rest, d.decodeValues(run)
}

var errChunk = errors.New("a chunk is shorter than its header says")

func (d *chunkDecoder) cutBuffers(data []byte) (declaredLevels int, err error) {
	widths := [3]int{2: d.sizeBytes}
	if d.rep != nil {
		widths[0] = 2
	}
	if d.def != nil {
		widths[1] = 2
	}
	at := 2 + widths[0] + widths[1] + d.sizeBytes*d.values.Buffers()
	if at > len(data) {
		return 0, errChunk
	}
	sizes := data[2:at]
	for i := range d.buffers {
		width := widths[min(i, 2)]
		size := int(codec.Uint(sizes[:width]))
		if at = (at + 7) &^ 7; at+size > len(data) {
			return 0, errChunk
		}
		d.buffers[i], at, sizes = data[at:at+size], at+size, sizes[width:]
	}
	return int(codec.Uint(data[:2])), nil
}

func (d *chunkDecoder) decodeLevels(declared, values int) (l levels, err error) {
	n := max(codec.TrueCount(d.rep, d.buffers[0], declared), codec.TrueCount(d.def, d.buffers[1], declared))
	if l.rep, err = d.reps.decode(d.rep, d.buffers[0], n); err != nil {
		return l, err
	}
	if l.def, err = d.defs.decode(d.def, d.buffers[1], n); err != nil {
		return l, err
	}
	if d.def != nil && n < values {
		return l, fmt.Errorf("a chunk has %d levels for %d values", n, values)
	}
	return l, l.check(d.layers, values)
}

// addLists records the levels of the wanted rows, and returns the values in them.
func (d *chunkDecoder) addLists(c *chunk, l levels) ([]lancefile.Range, error) {
	if d.selected = d.selected[:0]; l.values(d.layers, len(l.rep)) != c.values {
		return nil, errors.New("a chunk's levels disagree with its count of values")
	}
	if len(d.rows) == 1 && d.rows[0].Len() == c.rows.Len() {
		d.target.add(d.layers, l, len(l.rep))
		d.selected = column.Add(d.selected, lancefile.Range{End: int64(c.values)})
		return d.selected, nil
	}
	if d.starts = l.rowStarts(d.starts, d.layers); int64(len(d.starts)-1) != c.rows.Len() {
		return nil, errors.New("a chunk's levels disagree with its count of rows")
	}
	entry, value := 0, 0
	for _, r := range d.rows {
		from, to := d.starts[r.Start], d.starts[r.End]
		value += l.slice(entry, from).values(d.layers, from-entry)
		n := l.slice(from, to).values(d.layers, to-from)
		d.target.add(d.layers, l.slice(from, to), to-from)
		d.selected = column.Add(d.selected, lancefile.Range{Start: int64(value), End: int64(value + n)})
		entry, value = to, value+n
	}
	return d.selected, nil
}

func (d *chunkDecoder) decodeValues(run codec.Run) error {
	out := d.target.values
	if d.dictionary == nil {
		return out.AppendPlain(func(values *collect.Builder) error { return d.values.Decode(values, run) })
	}
	d.indices.Reset()
	if err := d.values.Decode(d.indices, run); err != nil {
		return err
	}
	out.Take(d.dictionary, d.indices.Indices())
	return nil
}
