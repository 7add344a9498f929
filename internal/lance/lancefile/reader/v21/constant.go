package v21

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// constant is a page whose valid values, if it has any, are all the same.
//
// A short fixed-width value is in the description, and any other in the first
// buffer. With levels, a buffer for each kind follows, of which one may be empty.
// They are plain u16 unless the description names a codec.
type constant struct {
	layers layers
	levels levels
	starts []int            // with lists, see [levels.rowStarts]
	value  *collect.Builder // nil if there is none
}

func (l loader) constant(ctx context.Context, c *enc21pb.Constant) (_ page, err error) {
	p := &constant{}
	if p.layers, err = parseLayers(c.GetLayers()); err != nil {
		return nil, err
	}
	buffers, err := l.fetch(ctx, l.Buffers...)
	switch {
	case err != nil:
	case c.Value != nil:
		p.value = l.lasting()
		err = decodeScalar(p.value, [][]byte{c.Value})
	case len(buffers)%2 == 1:
		p.value = l.lasting()
		err = decodeScalar(p.value, scalarBuffers(buffers[0]))
		buffers = buffers[1:]
	}
	if err == nil && len(buffers) >= 2 {
		var errs [2]error
		p.levels.rep, errs[0] = l.constantLevels(c.Rep, buffers[0], c.RepCount)
		p.levels.def, errs[1] = l.constantLevels(c.Def, buffers[1], c.DefCount)
		err = errors.Join(errs[:]...)
	}
	if err != nil {
		return nil, err
	}
	return p, p.locateRows(int(l.Rows.Len()))
}

func (l loader) constantLevels(c *enc21pb.Codec, data []byte, n uint64) ([]uint16, error) {
	block, err := levelCodec(c)
	if err != nil || block == nil || len(data) == 0 {
		return collect.View[uint16](data), err
	}
	d := levelDecoder{out: l.like.Arena().Lasting().New(arrow.PrimitiveTypes.Uint16)}
	return d.decode(block, data, int(min(n, collect.MaxCount)))
}

func (p *constant) locateRows(rows int) error {
	if err := p.levels.check(p.layers, rows); err != nil || len(p.levels.rep) == 0 {
		return err
	}
	if p.starts = p.levels.rowStarts(nil, p.layers); len(p.starts)-1 != rows {
		return fmt.Errorf("the levels hold %d rows, and the page %d", len(p.starts)-1, rows)
	}
	return nil
}

// scalarBuffers cuts up a u32 count, that many u32 sizes, and the Arrow buffers of
// one value. It returns nil if they do not fit.
func scalarBuffers(data []byte) (buffers [][]byte) {
	words := collect.View[uint32](data)
	if len(words) == 0 || int(words[0]) >= len(words) {
		return nil
	}
	data = data[4*(1+int(words[0])):]
	for _, size := range words[1:][:words[0]] {
		buffer, rest, ok := codec.Cut(data, int(size), 0)
		if !ok {
			return nil
		}
		buffers, data = append(buffers, buffer), rest
	}
	return buffers
}

func decodeScalar(out *collect.Builder, buffers [][]byte) error {
	switch {
	case len(buffers) == 1 && len(buffers[0]) > 0 && out.Kind() == collect.Bool:
		out.AppendBits(buffers[0], 0, 1)
		return nil
	case len(buffers) == 1:
		copy(out.Extend(1, len(buffers[0])), buffers[0])
		return nil
	case len(buffers) == 2 && slices.Contains([]int{8, 16}, len(buffers[0])):
		offsets, data := buffers[0], buffers[1]
		from, to := codec.Uint(offsets[:len(offsets)/2]), codec.Uint(offsets[len(offsets)/2:])
		if from <= to && to <= uint64(len(data)) {
			copy(out.Bytes().Extend(int(to-from), 1), data[from:])
			out.EndValue()
			return nil
		}
	}
	return errors.New("the page's constant is corrupt")
}

func (p *constant) size() int {
	size := 1<<10 + 2*len(p.levels.rep) + 2*len(p.levels.def) + 8*len(p.starts)
	if p.value != nil {
		size += p.value.Arena().Used()
	}
	return size
}

func (p *constant) read(_ context.Context, ranges []lancefile.Range, t *target) error {
	if err := t.check(p.layers); err != nil {
		return err
	}
	for _, r := range ranges {
		from, to := int(r.Start), int(r.End)
		if p.starts != nil {
			from, to = p.starts[from], p.starts[to]
		}
		l := p.levels.slice(from, to)
		t.add(p.layers, l, to-from)
		switch n := l.values(p.layers, to-from); {
		case p.value != nil:
			t.values.Repeat(p.value, n)
		case t.values.Kind() == collect.Struct && len(t.values.Children) == 0:
			t.values.AppendZeros(n) // written as all null, but never null
		default:
			t.values.AppendNulls(n)
		}
	}
	return nil
}
