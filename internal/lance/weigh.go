package lance

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

// WeighRows is [Table.ColumnSizes] for cutting a fragment into parts of about
// partBytes, and leaves DecodedBytes unset. Where a page is too large for its
// average to do, it fetches the offsets of its rows, so that a large row has a
// range of its own. Blob columns count with their contents.
func (t *Table) WeighRows(ctx context.Context, fragmentID uint32, columns []string, partBytes int64) ([]RangeSize, error) {
	r, err := t.openForSizes(ctx, fragmentID, columns)
	if err != nil {
		return nil, err
	}
	defer r.close()
	var stored []column.Extents
	for i, c := range r.columns {
		if c == nil {
			continue
		}
		for _, s := range c.shares {
			layers, err := s.column.Weigh(ctx, column.Grain{Page: partBytes / 4, Run: partBytes / 64})
			if err != nil {
				return nil, r.inColumn(r.outputs[i], err)
			}
			stored = append(stored, layers...)
		}
	}
	sizes := r.addUp(stored, 0)
	for i := range sizes {
		sizes[i].DecodedBytes = 0
	}
	return sizes, nil
}
