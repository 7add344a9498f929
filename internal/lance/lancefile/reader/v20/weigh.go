package v20

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
)

func (v *values) Weigh(ctx context.Context, grain column.Grain, arena *collect.Arena) ([]column.Extents, error) {
	var x column.Extents
	for i, whole := range v.extents {
		binary := v.encodings[i].GetBinary()
		if whole.Bytes <= grain.Page || binary == nil || binary.GetData().GetFlat().GetCompression() != nil {
			x = append(x, whole)
			continue
		}
		err := v.eachRow(ctx, i, binary.Ends, binary.NullAdjustment, arena, func(content lancefile.Range) {
			x = x.Extend(1, endBytes+min(content.Len(), whole.Bytes), grain)
		})
		if err != nil {
			return nil, err
		}
	}
	return []column.Extents{x}, nil
}

func (l *lists) Weigh(ctx context.Context, grain column.Grain, arena *collect.Arena) ([]column.Extents, error) {
	items, err := members{l.items}.Weigh(ctx, grain, arena)
	if err != nil {
		return nil, err
	}
	var x column.Extents
	for i, whole := range l.Extents() {
		if whole.Bytes <= grain.Page {
			x = append(x, whole)
			continue
		}
		list, first := l.offsets.encodings[i].GetList(), l.itemsOf[i].Start
		err := l.offsets.eachRow(ctx, i, list.Ends, list.NullAdjustment, arena, func(content lancefile.Range) {
			bytes := int64(endBytes)
			for _, layer := range items {
				bytes += layer.Within(lancefile.Range{Start: first + content.Start, End: first + content.End}).Bytes
			}
			x = x.Extend(1, bytes, grain)
		})
		if err != nil {
			return nil, err
		}
	}
	return []column.Extents{x}, nil
}

func (s members) Weigh(ctx context.Context, grain column.Grain, arena *collect.Arena) (all []column.Extents, _ error) {
	for _, child := range s {
		layers, err := child.(column.Weigher).Weigh(ctx, grain, arena)
		if err != nil {
			return nil, err
		}
		all = append(all, layers...)
	}
	return all, nil
}

// endBytes is the size of the number that says where a row ends.
const endBytes = 8

// eachRow hands use the range of each row's content. See [page.readEnds].
func (v *values) eachRow(ctx context.Context, number int, a *enc20pb.Array, adjustment uint64, arena *collect.Arena, use func(lancefile.Range)) error {
	stored := v.node.Pages[number]
	all := column.Add(nil, lancefile.Range{End: stored.Rows.Len()})
	ends, err := page{v, stored.Buffers}.readAs(ctx, a, all, arrow.PrimitiveTypes.Uint64, arena)
	if err != nil {
		return fmt.Errorf("page %d: %w", number, err)
	}
	defer ends.Free()
	var start uint64
	for _, end := range collect.View[uint64](ends.Data()) {
		if end >= adjustment {
			end -= adjustment
		}
		if end < start || end > collect.MaxCount {
			return errors.New("the ends of a page's rows are out of order")
		}
		use(lancefile.Range{Start: int64(start), End: int64(end)})
		start = end
	}
	return nil
}
