// Package v21 reads the columns of file versions 2.1 and 2.2.
//
// Only leaves are stored. Each carries the shape and the nulls of everything
// above it as repetition and definition levels, and each of its pages has one of
// four layouts: mini-block, full-zip, constant or blob.
package v21

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

type reader struct {
	leaves []*leaf
}

// leaf is one stored column.
type leaf struct {
	source *fetch.Source
	node   *column.Node
	// route holds the index of the child to take at each step from the top.
	route []int
	// scale is how many of the pages' rows make one row of the file: under a
	// fixed-size list of structs, pages count the structs.
	scale   int
	layouts []*enc21pb.Layout
	extents column.Extents
	pages   column.Cache[int, page]
}

// page is a page whose own metadata has been fetched. It is safe for concurrent use.
type page interface {
	read(ctx context.Context, ranges []lancefile.Range, t *target) error
	// size returns roughly the memory that the page holds on to.
	size() int
}

// New returns the reader of a top-level field.
func New(source *fetch.Source, node *column.Node) (column.Reader, error) {
	r := &reader{}
	return r, r.addLeaves(source, node, nil, 1)
}

func (r *reader) addLeaves(source *fetch.Source, node *column.Node, route []int, scale int) error {
	if len(node.Children) == 0 {
		l := &leaf{source: source, node: node, route: route, scale: scale}
		r.leaves = append(r.leaves, l)
		return l.describePages()
	}
	if fixed, ok := node.Field.Type.(*arrow.FixedSizeListType); ok {
		if scale > collect.MaxCount/int(fixed.Len()) {
			return errors.New("fixed-size lists of structs are not supported at this size")
		}
		scale *= int(fixed.Len())
	}
	for i, child := range node.Children {
		if err := r.addLeaves(source, child, append(slices.Clip(route), i), scale); err != nil {
			return err
		}
	}
	return nil
}

func (l *leaf) describePages() error {
	for _, p := range l.node.Pages {
		layout := &enc21pb.Layout{}
		if err := p.Describe(layout); err != nil {
			return err
		}
		l.layouts, l.extents = append(l.layouts, layout), append(l.extents, estimate(p, layout, l.node.Field.Type))
	}
	return nil
}

func (r *reader) Extents() column.Extents {
	all := make([]column.Extents, len(r.leaves))
	for i, l := range r.leaves {
		all[i] = slices.Clone(l.extents)
		for j := range all[i] {
			rows := &all[i][j].Rows
			rows.Start, rows.End = rows.Start/int64(l.scale), rows.End/int64(l.scale)
		}
	}
	return column.Combine(all)
}

func (r *reader) Read(ctx context.Context, ranges []lancefile.Range, out *collect.Builder) error {
	for _, l := range r.leaves {
		t := newTarget(out, l.route)
		if err := l.read(ctx, column.Scale(ranges, l.scale), t); err != nil {
			return err
		}
		t.values.PushNulls() // a packed struct's members have no levels of their own
	}
	return nil
}

func (l *leaf) read(ctx context.Context, ranges []lancefile.Range, t *target) error {
	t.values.Members = l.node.Members
	l.extents.Expect(ranges, t.values)
	return l.extents.Split(ranges, func(i int, local []lancefile.Range) error {
		p, err := l.pages.Get(i, func() (page, int, error) {
			p, err := loader{l.source, l.node.Pages[i], t.values}.load(ctx, l.layouts[i])
			if err != nil {
				return nil, 0, err
			}
			return p, p.size(), nil
		})
		if err == nil {
			err = p.read(ctx, local, t)
		}
		if err != nil {
			return fmt.Errorf("page %d: %w", i, err)
		}
		return nil
	})
}

// loader fetches the metadata of one page.
type loader struct {
	source *fetch.Source
	column.Page
	// like is a builder for the page's values.
	like *collect.Builder
}

func (l loader) load(ctx context.Context, layout *enc21pb.Layout) (page, error) {
	switch kind := layout.GetKind().(type) {
	case *enc21pb.Layout_MiniBlock:
		return l.miniBlock(ctx, kind.MiniBlock)
	case *enc21pb.Layout_FullZip:
		return l.fullZip(ctx, kind.FullZip)
	case *enc21pb.Layout_Constant:
		return l.constant(ctx, kind.Constant)
	case *enc21pb.Layout_Blob:
		return l.blob(ctx, kind.Blob)
	}
	return nil, errors.New("the page layout is missing or unknown")
}

// fetch returns copies of the given buffers.
func (l loader) fetch(ctx context.Context, spans ...fetch.Span) ([][]byte, error) {
	buffers := make([][]byte, len(spans))
	return buffers, l.source.Each(ctx, spans, func(i int, data []byte) error {
		buffers[i] = slices.Clone(data)
		return nil
	})
}

func (l loader) needBuffers(n int) error {
	if len(l.Buffers) < n {
		return fmt.Errorf("the page has %d buffers, and its layout needs %d", len(l.Buffers), n)
	}
	return nil
}

// lasting returns a builder of the page's values that can be cached.
func (l loader) lasting() *collect.Builder {
	b := l.like.Arena().Lasting().New(l.like.ValueType())
	b.Members = l.like.Members
	return b
}
