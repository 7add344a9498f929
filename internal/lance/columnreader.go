package lance

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

// columnReader reads one column of one fragment. A struct's members may be
// spread over several files, and what no file holds is null.
type columnReader struct {
	field  *schema.Field
	shares []share
}

// share is the part of a column that one file holds.
type share struct {
	field  *schema.Field
	column *reader.Column
}

func (ff *fragmentFiles) columnReader(ctx context.Context, field *schema.Field) (*columnReader, error) {
	c := &columnReader{field: field}
	for _, file := range ff.fragment.Files {
		part := prune(field, func(unit *schema.Field) bool { return holder(ff.fragment, unit.ID) == file })
		if part == nil {
			continue
		}
		stored, err := ff.column(ctx, file, part)
		if err != nil {
			return nil, err
		}
		c.shares = append(c.shares, share{part, stored})
	}
	return c, nil
}

// prune returns the part of f that keep accepts: f itself if all, nil if none.
func prune(f *schema.Field, keep func(unit *schema.Field) bool) *schema.Field {
	if isUnit(f) {
		if keep(f) {
			return f
		}
		return nil
	}
	var children []*schema.Field
	for _, child := range f.Children {
		if part := prune(child, keep); part != nil {
			children = append(children, part)
		}
	}
	switch {
	case children == nil:
		return nil
	case slices.Equal(children, f.Children):
		return f
	}
	return f.WithChildren(children...)
}

func (c *columnReader) read(ctx context.Context, ranges []lancefile.Range, mem memory.Allocator) (arrow.Array, error) {
	var pieces []fieldValues
	for _, s := range c.shares {
		values, err := s.column.Read(ctx, ranges)
		if err != nil {
			return nil, err
		}
		defer values.Release()
		pieces = append(pieces, fieldValues{s.field, values.Data()})
	}
	data, err := assemble(c.field, pieces, column.Count(ranges), mem)
	if err != nil {
		return nil, err
	}
	return finish(data), nil
}

// fieldValues is the values of a share, or of a field inside one. They start at offset 0.
type fieldValues struct {
	field *schema.Field
	data  arrow.ArrayData
}

// assemble joins the pieces of a field.
func assemble(f *schema.Field, pieces []fieldValues, rows int, mem memory.Allocator) (arrow.ArrayData, error) {
	switch {
	case len(pieces) == 0:
		return nulls(f.Type, rows, mem), nil
	case slices.ContainsFunc(pieces, func(p fieldValues) bool { return p.data.Len() != rows }):
		return nil, errors.New("the files that share this column disagree on the lengths of its lists")
	case pieces[0].field == f:
		pieces[0].data.Retain()
		return pieces[0].data, nil
	}
	first := pieces[0].data
	buffers, childRows := slices.Clone(first.Buffers()), first.Children()[0].Len()
	nullCount := 0
	if buffers[0] = validInAny(pieces, rows, mem); buffers[0] != nil {
		nullCount = array.UnknownNullCount
		defer buffers[0].Release()
	}
	children := make([]arrow.ArrayData, len(f.Children))
	defer releaseAll(children)
	for i, child := range f.Children {
		var err error
		if children[i], err = assemble(child, piecesOf(child, pieces), childRows, mem); err != nil {
			return nil, err
		}
	}
	return array.NewData(f.Type, rows, buffers, children, nullCount, 0), nil
}

func piecesOf(child *schema.Field, parents []fieldValues) []fieldValues {
	var pieces []fieldValues
	for _, p := range parents {
		if i := slices.IndexFunc(p.field.Children, func(f *schema.Field) bool { return f.ID == child.ID }); i >= 0 {
			pieces = append(pieces, fieldValues{p.field.Children[i], p.data.Children()[i]})
		}
	}
	return pieces
}

// validInAny follows stock Lance: a struct is null only where all its files say so.
func validInAny(pieces []fieldValues, rows int, mem memory.Allocator) *memory.Buffer {
	if slices.ContainsFunc(pieces, func(p fieldValues) bool { return p.data.Buffers()[0] == nil || p.data.NullN() == 0 }) {
		return nil
	}
	validity := newBitmap(mem, rows)
	for _, p := range pieces {
		bitutil.BitmapOr(validity.Bytes(), p.data.Buffers()[0].Bytes(), 0, 0, validity.Bytes(), 0, int64(rows))
	}
	return validity
}

// nulls stands in for Arrow's MakeArrayOfNull, which needs an allocator that zeroes,
// and gives every part the largest part's buffer, so that [sizeOf] would overcount.
func nulls(t arrow.DataType, rows int, mem memory.Allocator) arrow.ArrayData {
	specs := t.Layout().Buffers
	buffers := make([]*memory.Buffer, len(specs))
	defer releaseAll(buffers)
	for i, spec := range specs {
		switch spec.Kind {
		case arrow.KindBitmap:
			buffers[i] = newBitmap(mem, rows)
		case arrow.KindFixedWidth:
			// Offsets need one more than there are rows.
			buffers[i] = newBitmap(mem, 8*spec.ByteWidth*(rows+1))
		case arrow.KindVarWidth:
			buffers[i] = newBuffer(mem, 0)
		}
	}
	var children []arrow.ArrayData
	switch t := t.(type) {
	case *arrow.StructType:
		for _, f := range t.Fields() {
			children = append(children, nulls(f.Type, rows, mem))
		}
	case *arrow.FixedSizeListType:
		children = append(children, nulls(t.Elem(), rows*int(t.Len()), mem))
	case arrow.ListLikeType:
		children = append(children, nulls(t.Elem(), 0, mem))
	}
	defer releaseAll(children)
	data := array.NewData(t, rows, buffers, children, rows, 0)
	if t, ok := t.(*arrow.DictionaryType); ok {
		values := nulls(t.ValueType, 0, mem)
		defer values.Release()
		data.SetDictionary(values)
	}
	return data
}
