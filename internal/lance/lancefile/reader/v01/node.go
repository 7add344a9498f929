package v01

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// node reads one field.
type node struct {
	file       *File
	field      *schema.Field
	pages      []entry // by batch
	children   []*node
	dictionary column.Cache[struct{}, *collect.Builder]
}

func (f *File) newNode(field *schema.Field, firstID int32) (*node, error) {
	n := &node{file: f, field: field}
	for _, c := range field.Children {
		child, err := f.newNode(c, firstID)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	if field.Type.ID() == arrow.STRUCT {
		return n, nil
	}
	var err error
	n.pages, err = f.entries(field.ID, firstID)
	return n, err
}

func (r *reader) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	return r.batches.Split(ranges, func(batch int, local []lancefile.Range) error {
		if err := r.root.read(ctx, batch, local, out); err != nil {
			return fmt.Errorf("batch %d: %w", batch, err)
		}
		return nil
	})
}

func (n *node) read(ctx context.Context, batch int, ranges []lancefile.Range, out *collect.Builder) error {
	if len(ranges) == 0 {
		return nil
	}
	switch out.Kind() {
	case collect.Struct:
		out.Len += column.Count(ranges)
		for i, child := range n.children {
			if err := child.read(ctx, batch, ranges, out.Children[i]); err != nil {
				return err
			}
		}
		return nil
	case collect.List:
		return n.readLists(ctx, batch, ranges, out)
	case collect.Dictionary:
		return n.readKeys(ctx, batch, ranges, out)
	}
	return n.file.readValues(ctx, n.pages[batch], n.field.Nullable, ranges, out)
}

func (f *File) readValues(ctx context.Context, page entry, nullable bool, ranges []lancefile.Range, out *collect.Builder) error {
	switch out.Kind() {
	case collect.Null:
		out.AppendNulls(column.Count(ranges))
		return nil
	case collect.FixedList:
		size := int(out.ValueType().(*arrow.FixedSizeListType).Len())
		out.Len += column.Count(ranges)
		page.length = int64(collect.Times(int(page.length), size))
		return f.readValues(ctx, page, nullable, column.Scale(ranges, size), out.Items(size))
	case collect.Variable:
		page.length++
		bytes, err := f.readOffsets(ctx, page, 64, nullable, ranges, out)
		if err != nil {
			return err
		}
		return column.Plain{Source: f.source, Buffer: f.source.Whole(), Bits: 8}.Read(ctx, bytes, out.Bytes())
	}
	size := (collect.Times(int(page.length), out.Bits()) + 7) / 8
	span, err := f.source.Span(uint64(page.position), uint64(size))
	if err != nil {
		return err
	}
	return column.Plain{Source: f.source, Buffer: span, Bits: out.Bits()}.Read(ctx, ranges, out)
}

// readOffsets appends lists or variable-width values to out, and returns the ranges
// of their content.
func (f *File) readOffsets(ctx context.Context, page entry, bits int, emptyIsNull bool, ranges []lancefile.Range, out *collect.Builder) ([]lancefile.Range, error) {
	wider := slices.Clone(ranges)
	for i := range wider {
		wider[i].End++
	}
	stored, err := f.readIntegers(ctx, page, bits, wider, out.Arena())
	if err != nil {
		return nil, err
	}
	defer stored.Free()
	offsets := column.Offsets{Values: collect.View[int64](stored.Data()), Ranges: ranges}
	if bits == 32 {
		offsets.Values = make([]int64, stored.Len)
		for i, offset := range collect.View[int32](stored.Data()) {
			offsets.Values[i] = int64(offset)
		}
	}
	if emptyIsNull {
		offsets.MarkNulls(out, func(start, end int64) bool { return start == end })
	}
	return offsets.AppendTo(out)
}

// readIntegers returns a new builder, which the caller frees.
func (f *File) readIntegers(ctx context.Context, page entry, bits int, ranges []lancefile.Range, arena *collect.Arena) (*collect.Builder, error) {
	t, err := collect.IndexType(bits)
	if err != nil {
		return nil, err
	}
	b := arena.New(t)
	return b, f.readValues(ctx, page, false, ranges, b)
}

func (n *node) offsetBits() int {
	if n.field.Type.ID() == arrow.LIST {
		return 32
	}
	return 64
}

func (n *node) readLists(ctx context.Context, batch int, ranges []lancefile.Range, out *collect.Builder) error {
	items, err := n.file.readOffsets(ctx, n.pages[batch], n.offsetBits(), false, ranges, out)
	if err != nil {
		return err
	}
	return n.children[0].read(ctx, batch, items, out.Children[0])
}

func (n *node) readKeys(ctx context.Context, batch int, ranges []lancefile.Range, out *collect.Builder) error {
	values, err := n.dictionary.Get(struct{}{}, func() (*collect.Builder, int, error) {
		values := out.Arena().Lasting().New(out.ValueType())
		return values, 0, n.readDictionary(ctx, values)
	})
	if err != nil {
		return err
	}
	bits := n.field.Type.(*arrow.DictionaryType).BitWidth()
	keys, err := n.file.readIntegers(ctx, n.pages[batch], bits, ranges, out.Arena())
	if err != nil {
		return err
	}
	defer keys.Free()
	out.Take(values, keys.Indices())
	return nil
}

// readDictionary reads the file's own copy of the values. The manifest has another.
func (n *node) readDictionary(ctx context.Context, out *collect.Builder) error {
	for stored := range n.file.Schema.All() {
		if d := stored.Proto.GetLegacyDictionary(); stored.ID == n.field.ID && d != nil && d.Length >= 0 {
			return n.file.readValues(ctx, entry{d.Offset, d.Length}, true, column.Add(nil, lancefile.Range{End: d.Length}), out)
		}
	}
	return errors.New("the file does not hold the field's dictionary")
}

// storedBytes is exact but for variable-width values. The page table does not give
// their size, so it is taken to be the gap since the page before theirs.
func (n *node) storedBytes(batch int) (size int64) {
	for _, child := range n.children {
		size += child.storedBytes(batch)
	}
	if n.pages == nil {
		return size
	}
	page, whole := n.pages[batch], n.file.source.Whole().Size
	length := min(max(page.length, 0), whole*8)
	if arrow.IsBaseBinary(n.field.Type.ID()) {
		return min(whole, 8*length+n.file.gapBefore(page.position))
	}
	return size + min(whole, column.DecodedSize(n.field.Type, length, 0))
}

// gapBefore returns the distance to the nearest page that starts before a position.
func (f *File) gapBefore(position int64) int64 {
	starts := f.pageStarts()
	if i, _ := slices.BinarySearch(starts, position); i > 0 {
		return max(0, position-starts[i-1])
	}
	return max(0, position)
}
