package reader

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// descriptorsAtOnce bounds the memory of weighing blobs.
const descriptorsAtOnce = 1 << 16

// Weigh returns stored sizes, in layers that add up. Unlike [Column.Extents] it
// tells the rows of a large page apart, and counts the contents of a blob column.
func (c *Column) Weigh(ctx context.Context, grain column.Grain) (layers []column.Extents, err error) {
	weigher, ok := c.reader.(column.Weigher)
	if !ok {
		return []column.Extents{c.extents()}, nil
	}
	if c.field.BlobType() != nil {
		contents, err := c.weighBlobs(ctx, grain)
		return []column.Extents{c.extents(), contents}, err
	}
	arena := c.newArena()
	defer arena.Release()
	err = arena.Run(func() (err error) {
		layers, err = weigher.Weigh(ctx, grain, arena)
		return err
	})
	if err != nil {
		return nil, c.wrap(err)
	}
	return layers, nil
}

func (c *Column) weighBlobs(ctx context.Context, grain column.Grain) (x column.Extents, _ error) {
	member, _ := c.field.BlobType().FieldIdx("size")
	for start := int64(0); start < c.file.rows; start += descriptorsAtOnce {
		descriptors, err := c.Read(ctx, []lancefile.Range{{Start: start, End: min(start+descriptorsAtOnce, c.file.rows)}})
		if err != nil {
			return nil, err
		}
		for _, size := range descriptors.(*array.Struct).Field(member).(*array.Uint64).Values() {
			x = x.Extend(1, int64(min(size, collect.MaxCount)), grain)
		}
		descriptors.Release()
	}
	return x, nil
}
