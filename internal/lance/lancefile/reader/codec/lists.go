package codec

import (
	"errors"
	"fmt"
	"math"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// fixedLists is the items' bitmap, if they have one, and then their own buffers.
type fixedLists struct {
	size   int
	masked bool
	items  Chunk
}

func listSize(l *enc21pb.FixedList) (int, error) {
	if l.GetSize() == 0 || l.GetSize() > math.MaxInt32 {
		return 0, fmt.Errorf("fixed-size lists of %d items are not supported", l.GetSize())
	}
	return int(l.Size), nil
}

func newFixedLists(l *enc21pb.FixedList) (Chunk, error) {
	size, err := listSize(l)
	if err != nil {
		return nil, err
	}
	items, err := NewChunk(l.Items)
	return fixedLists{size, l.HasValidity, items}, err
}

func (l fixedLists) Buffers() int {
	if l.masked {
		return 1 + l.items.Buffers()
	}
	return l.items.Buffers()
}

func (l fixedLists) Decode(out *collect.Builder, run Run) error {
	items := out.Items(l.size)
	out.Len += column.Count(run.Picks)
	run.Len, run.Picks = collect.Times(run.Len, l.size), column.Scale(run.Picks, l.size)
	if l.masked {
		bitmap, at := run.Buffers[0], items.Len
		if 8*len(bitmap) < run.Len {
			return errShort
		}
		for _, pick := range run.Picks {
			items.Mask(at, bitmap, int(pick.Start), int(pick.Len()))
			at += int(pick.Len())
		}
		run.Buffers = run.Buffers[1:]
	}
	return l.items.Decode(items, run)
}

// allNull stands for the items of fixed-size lists when none of them is valid.
type allNull struct{}

func newAllNull(r *enc21pb.Repeated) (allNull, error) {
	if r.GetValue() != nil {
		return allNull{}, errors.New("a codec that repeats a value is not supported")
	}
	return allNull{}, nil
}

func (allNull) Buffers() int { return 0 }

func (allNull) Decode(out *collect.Builder, run Run) error {
	out.AppendNulls(column.Count(run.Picks))
	return nil
}

// rowWise is fixed-width [Items] laid end to end.
type rowWise struct{ items Items }

func newRowWise(c *enc21pb.Codec) (Chunk, error) {
	items, err := NewItems(c)
	if err == nil && items.Width() < 0 {
		err = unsupported(c)
	}
	return rowWise{items}, err
}

func (rowWise) Buffers() int { return 1 }

func (r rowWise) Decode(out *collect.Builder, run Run) error {
	data, width := run.Buffers[0], r.items.Width()
	if len(data) < collect.Times(run.Len, width) {
		return errShort
	}
	for _, pick := range run.Picks {
		if err := DecodeRows(r.items, out, data[int(pick.Start)*width:], int(pick.Len())); err != nil {
			return err
		}
	}
	return nil
}

// DecodeRows decodes the first n fixed-width items of data, which must hold them.
func DecodeRows(c Items, out *collect.Builder, data []byte, n int) error {
	if f, ok := c.(fixedItems); ok && f.Width() == 0 {
		f.decode(out, nil, n)
		return nil
	}
	for width := c.Width(); n > 0; n, data = n-1, data[width:] {
		if err := c.Decode(out, data[:width]); err != nil {
			return err
		}
	}
	return nil
}
