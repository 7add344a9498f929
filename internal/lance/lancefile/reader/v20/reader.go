// Package v20 reads the columns of file version 2.0.
//
// Every field has a column. A list's holds offsets into its child's, and a
// struct's is empty unless the struct is packed. A page is described by a tree of
// encodings whose leaves name its buffers, and any row of it can be read alone.
package v20

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
)

// New returns the reader of a field.
func New(source *fetch.Source, node *column.Node) (column.Reader, error) {
	children := make(members, len(node.Children))
	for i, child := range node.Children {
		var err error
		if children[i], err = New(source, child); err != nil {
			return nil, err
		}
	}
	if len(children) > 0 && node.Field.Type.ID() == arrow.STRUCT {
		return children, nil
	}
	v, err := newValues(source, node)
	if err != nil || len(children) == 0 {
		return v, err
	}
	return newLists(v, children[0])
}

// values reads a field that has one column.
type values struct {
	source    *fetch.Source
	node      *column.Node
	encodings []*enc20pb.Array
	extents   column.Extents
	// decoded holds dictionaries and decompressed buffers, by their description.
	decoded column.Cache[any, *collect.Builder]
}

func newValues(source *fetch.Source, node *column.Node) (*values, error) {
	v := &values{source: source, node: node}
	for _, p := range node.Pages {
		encoding, e := &enc20pb.Array{}, p.Extent()
		if err := p.Describe(encoding); err != nil {
			return nil, err
		}
		content := float64(e.Bytes)
		if d := encoding.GetDictionary(); d.GetItemCount() > 0 {
			content = max(0, content-float64(p.Rows.Len())) / float64(d.ItemCount) * float64(p.Rows.Len())
		}
		e.DecodedBytes = column.DecodedSize(node.Field.Type, p.Rows.Len(), content)
		v.encodings, v.extents = append(v.encodings, encoding), append(v.extents, e)
	}
	return v, nil
}

func (v *values) Extents() column.Extents { return v.extents }

func (v *values) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	out.Members = v.node.Members
	v.extents.Expect(ranges, out)
	return v.eachPage(ranges, func(i int, p page, local []lancefile.Range) error {
		want := out.Len + column.Count(local)
		if err := p.read(ctx, v.encodings[i], local, out); err != nil {
			return err
		}
		out.CheckLen(want)
		return nil
	})
}

func (v *values) eachPage(ranges []lancefile.Range, visit func(i int, p page, local []lancefile.Range) error) error {
	return v.extents.Split(ranges, func(i int, local []lancefile.Range) error {
		if err := visit(i, page{v, v.node.Pages[i].Buffers}, local); err != nil {
			return fmt.Errorf("page %d: %w", i, err)
		}
		return nil
	})
}

// lists reads a column of offsets, and the column of items that they point into.
type lists struct {
	offsets *values
	items   column.Reader
	// itemsOf holds each page's items, from whose start its offsets count.
	itemsOf []lancefile.Range
}

func newLists(offsets *values, items column.Reader) (*lists, error) {
	l := &lists{offsets: offsets, items: items}
	var end int64
	for _, encoding := range offsets.encodings {
		list := encoding.GetList()
		if list == nil || list.ItemCount > uint64(collect.MaxCount-end) {
			return nil, errors.New("a page of a list column does not describe lists")
		}
		l.itemsOf = append(l.itemsOf, lancefile.Range{Start: end, End: end + int64(list.ItemCount)})
		end += int64(list.ItemCount)
	}
	return l, nil
}

func (l *lists) Extents() column.Extents {
	extents, items := append(column.Extents(nil), l.offsets.extents...), l.items.Extents()
	for i := range extents {
		extents[i].Include(items.Within(l.itemsOf[i]))
	}
	return extents
}

func (l *lists) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	var wanted []lancefile.Range
	err := l.offsets.eachPage(ranges, func(i int, p page, local []lancefile.Range) error {
		list, all := l.offsets.encodings[i].GetList(), l.itemsOf[i]
		items, err := p.readEnds(ctx, list.Ends, list.NullAdjustment, local, out.As(collect.List))
		for _, r := range items {
			if r.End > all.Len() {
				return fmt.Errorf("a list ends at item %d of %d", r.End, all.Len())
			}
			wanted = column.Add(wanted, lancefile.Range{Start: all.Start + r.Start, End: all.Start + r.End})
		}
		return err
	})
	if err != nil {
		return err
	}
	return l.items.Read(ctx, wanted, out.Children[0])
}

// members reads a struct that is not packed. It has no nulls of its own.
type members []column.Reader

func (s members) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	for i, child := range s {
		if err := child.Read(ctx, ranges, out.Children[i]); err != nil {
			return err
		}
	}
	out.Len += column.Count(ranges)
	return nil
}

func (s members) Extents() column.Extents {
	var all []column.Extents
	for _, child := range s {
		all = append(all, child.Extents())
	}
	return column.Combine(all)
}
