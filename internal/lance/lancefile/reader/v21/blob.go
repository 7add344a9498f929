package v21

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// blob is a page of the positions and sizes of values stored elsewhere in the file.
// They form a page of their own without levels: where the size is 0, the position
// holds the definition level, shifted left by 16.
type blob struct {
	page
	layers layers
}

func (l loader) blob(ctx context.Context, b *enc21pb.Blob) (page, error) {
	layers, err := parseLayers(b.GetLayers())
	if err != nil {
		return nil, err
	}
	descriptors, err := l.load(ctx, b.Descriptors)
	return blob{descriptors, layers}, err
}

func (p blob) read(ctx context.Context, ranges []lancefile.Range, t *target) error {
	if !arrow.TypeEqual(t.values.ValueType(), schema.BlobV1Type) {
		return errors.New("the page holds blobs, but the field is no blob field")
	}
	if err := t.check(p.layers); err != nil {
		return err
	}
	if p.layers.rowRep() > 0 {
		return errors.New("blobs of this layout are not supported inside a list")
	}
	first, n := t.values.Len, column.Count(ranges)
	inner := newTarget(t.values, nil)
	inner.steps[0].seen = first
	if err := p.page.read(ctx, ranges, inner); err != nil {
		return err
	}
	t.values.CheckLen(first + n)
	positions, sizes := collect.View[uint64](t.values.Children[0].Data()), collect.View[uint64](t.values.Children[1].Data())
	def := make([]uint16, n)
	for i := range def {
		if sizes[first+i] == 0 {
			def[i] = uint16(positions[first+i] >> 16)
		}
	}
	t.add(p.layers, levels{def: def}, n)
	return nil
}
