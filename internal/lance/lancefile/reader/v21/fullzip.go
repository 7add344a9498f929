package v21

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// fullZip is a page of large values, where all that belongs to an entry is together:
//
//	control word  with levels: 1, 2 or 4 bytes of rep << defBits | def
//	length        if the values vary in width
//	value
//
// A null or empty list ends after the control word, and so does a null of variable
// width. A null of fixed width keeps its slot. If rows vary in size, a second buffer
// has the offset of each and of the end, in words as wide as its size implies.
type fullZip struct {
	source *fetch.Source
	layers layers
	values codec.Items
	data   fetch.Span
	rows   int64
	// controlBytes is 0 on a page without levels.
	controlBytes, lengthBytes int
	defBits                   uint32
	index                     []byte
	indexWidth                int
}

// pieceBytes is about how much of a long range is fetched and decoded at a time.
const pieceBytes = 128 << 10

var errZip = errors.New("a row is shorter than its entries")

func (l loader) fullZip(ctx context.Context, z *enc21pb.FullZip) (page, error) {
	p := &fullZip{source: l.source, rows: l.Rows.Len(), defBits: z.GetDefBits(), lengthBytes: int(z.GetLengthBits() / 8)}
	var errs [3]error
	p.layers, errs[0] = parseLayers(z.GetLayers())
	p.values, errs[1] = codec.NewItems(z.GetValues())
	errs[2] = l.needBuffers(1)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if err := p.checkWidths(z); err != nil {
		return nil, err
	}
	p.data = l.Buffers[0]
	if p.values.Width() >= 0 && p.layers.rowRep() == 0 {
		return p, p.checkStride()
	}
	return p, p.loadIndex(ctx, l)
}

func (p *fullZip) checkWidths(z *enc21pb.FullZip) error {
	if z.RepBits > 16 || z.DefBits > 16 || (z.RepBits > 0) != (p.layers.rowRep() > 0) {
		return fmt.Errorf("control words of %d and %d bits do not fit the layers", z.RepBits, z.DefBits)
	}
	if p.controlBytes = int(z.RepBits+z.DefBits+7) / 8; p.controlBytes == 3 {
		p.controlBytes = 4
	}
	if width := p.values.Width(); width < 0 && (p.lengthBytes < 1 || p.lengthBytes > 8) || width >= 0 && 8*width != int(z.GetValueBits()) {
		return errors.New("the width of the values does not fit their codec")
	}
	return nil
}

// checkStride allows for released writers that put an undeclared control word, a
// zero byte, before each value.
func (p *fullZip) checkStride() error {
	size := func() int64 { return int64(collect.Times(int(p.rows), p.controlBytes+p.values.Width())) }
	if p.controlBytes == 0 && p.data.Size == size()+p.rows {
		p.controlBytes = 1
	}
	if p.data.Size < size() {
		return errZip
	}
	return nil
}

func (p *fullZip) loadIndex(ctx context.Context, l loader) (err error) {
	if err := l.needBuffers(2); err != nil {
		return err
	}
	size := l.Buffers[1].Size
	if p.indexWidth = int(size / (p.rows + 1)); p.indexWidth < 1 || p.indexWidth > 8 || size%(p.rows+1) != 0 {
		return fmt.Errorf("an index of %d bytes does not fit %d rows", size, p.rows)
	}
	p.index, err = p.source.Bytes(ctx, l.Buffers[1])
	return err
}

func (p *fullZip) size() int { return 4<<10 + len(p.index) }

func (p *fullZip) offsetOf(row int64) int64 {
	if p.index == nil {
		return row * int64(p.controlBytes+p.values.Width())
	}
	return int64(codec.Uint(p.index[int(row)*p.indexWidth:][:p.indexWidth]))
}

func (p *fullZip) read(ctx context.Context, ranges []lancefile.Range, t *target) error {
	if err := t.check(p.layers); err != nil {
		return err
	}
	return t.values.AppendPlain(func(out *collect.Builder) error {
		if p.controlBytes == 0 && codec.IsPlain(p.values, out) {
			t.add(p.layers, levels{}, column.Count(ranges))
			return column.Plain{Source: p.source, Buffer: p.data, Bits: 8 * p.values.Width()}.Read(ctx, ranges, out)
		}
		pieces, spans, err := p.pieces(ranges)
		if err != nil {
			return err
		}
		u := unzipper{fullZip: p, target: t, out: out}
		return p.source.Each(ctx, spans, func(i int, data []byte) error { return u.decode(pieces[i], data) })
	})
}

func (p *fullZip) pieces(ranges []lancefile.Range) (pieces []lancefile.Range, spans []fetch.Span, err error) {
	step := p.rows
	if p.data.Size > 0 {
		step = max(1, pieceBytes/max(1, p.data.Size/p.rows))
	}
	for _, r := range ranges {
		for start := r.Start; start < r.End; start += step {
			piece := lancefile.Range{Start: start, End: min(start+step, r.End)}
			span, err := p.data.Slice(p.offsetOf(piece.Start), p.offsetOf(piece.End))
			if err != nil {
				return nil, nil, err
			}
			pieces, spans = append(pieces, piece), append(spans, span)
		}
	}
	return pieces, spans, nil
}

// unzipper holds the scratch space for one read of a full-zip page.
type unzipper struct {
	*fullZip
	target *target
	out    *collect.Builder
	levels levels
}

func (u *unzipper) decode(rows lancefile.Range, data []byte) error {
	if u.controlBytes == 0 && u.values.Width() >= 0 {
		u.target.add(u.layers, levels{}, int(rows.Len()))
		return codec.DecodeRows(u.values, u.out, data, int(rows.Len()))
	}
	u.levels = levels{u.levels.rep[:0], u.levels.def[:0]}
	controlBytes, rowRep := u.actualControlBytes(rows.Start, data), u.layers.rowRep()
	entries, started := 0, int64(0)
	for ; len(data) > 0; entries++ {
		if len(data) < controlBytes {
			return errZip
		}
		rep, def := u.addControlWord(codec.Uint(data[:controlBytes]))
		if rep == rowRep {
			started++
		}
		var err error
		if data, err = u.addValue(def, data[controlBytes:]); err != nil {
			return err
		}
	}
	if started != rows.Len() {
		return fmt.Errorf("found %d rows where the index has %d", started, rows.Len())
	}
	u.target.add(u.layers, u.levels, entries)
	return nil
}

// actualControlBytes looks for the fault of [fullZip.checkStride] among values of
// variable width. The first row gives it away, since the index has its size too.
func (u *unzipper) actualControlBytes(row int64, data []byte) int {
	size := u.offsetOf(row+1) - u.offsetOf(row)
	if u.controlBytes > 0 || size < 1 || size > int64(len(data)) || data[0] != 0 {
		return u.controlBytes
	}
	if _, rest, ok := codec.Cut(data[:size], -1, u.lengthBytes); ok && len(rest) == 0 {
		return 0
	}
	return 1
}

func (u *unzipper) addControlWord(word uint64) (rep, def uint16) {
	if u.defBits > 0 {
		def = uint16(word & (1<<u.defBits - 1))
		u.levels.def = append(u.levels.def, def)
	}
	if u.layers.rowRep() > 0 {
		rep = uint16(word >> u.defBits)
		u.levels.rep = append(u.levels.rep, rep)
	}
	return rep, def
}

func (u *unzipper) addValue(def uint16, data []byte) (rest []byte, err error) {
	width := u.values.Width()
	if def > u.layers[0].maxDef {
		return data, nil
	}
	if def > 0 && width < 0 {
		u.out.AppendZeros(1)
		return data, nil
	}
	item, rest, ok := codec.Cut(data, width, u.lengthBytes)
	if !ok {
		return nil, errZip
	}
	return rest, u.values.Decode(u.out, item)
}
