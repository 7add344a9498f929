package v21

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
)

func (r *reader) Weigh(ctx context.Context, grain column.Grain, arena *collect.Arena) ([]column.Extents, error) {
	all := make([]column.Extents, len(r.leaves))
	for i, l := range r.leaves {
		if l.scale > 1 {
			return []column.Extents{r.Extents()}, nil
		}
		for number := range l.extents {
			var err error
			if all[i], err = l.weighPage(ctx, all[i], number, grain, arena); err != nil {
				return nil, fmt.Errorf("page %d: %w", number, err)
			}
		}
	}
	return all, nil
}

func (l *leaf) weighPage(ctx context.Context, x column.Extents, number int, grain column.Grain, arena *collect.Arena) (column.Extents, error) {
	whole, layout := l.extents[number], l.layouts[number]
	zip := layout.GetFullZip()
	uneven := zip.GetLengthBits() > 0 || zip.GetRepBits() > 0 || layout.GetMiniBlock().GetRep() != nil
	if whole.Bytes <= grain.Page || whole.Rows.Len() == 0 || !uneven {
		return append(x, whole), nil
	}
	like := arena.New(l.node.Field.Type)
	defer like.Free()
	like.Members = l.node.Members
	loaded, err := loader{l.source, l.node.Pages[number], like}.load(ctx, layout)
	if err != nil {
		return nil, err
	}
	if p, ok := loaded.(*fullZip); ok {
		return p.weigh(x, whole.Bytes, grain)
	}
	return loaded.(*miniBlock).weigh(x, whole, grain), nil
}

// weigh gives each row its bytes, and an equal share of the page's index.
func (p *fullZip) weigh(x column.Extents, pageBytes int64, grain column.Grain) (column.Extents, error) {
	shared := (pageBytes - p.data.Size) / p.rows
	for row := range p.rows {
		span, err := p.data.Slice(p.offsetOf(row), p.offsetOf(row+1))
		if err != nil {
			return nil, err
		}
		x = x.Extend(1, span.Size+shared, grain)
	}
	return x, nil
}

// weigh gives a chunk's bytes to the rows that start in it. A chunk in which none
// does lies within one long list, which gets it whole.
func (p *miniBlock) weigh(x column.Extents, whole column.Extent, grain column.Grain) column.Extents {
	var chunkBytes, started, lastRow int64
	for _, c := range p.chunks {
		chunkBytes += c.Size
	}
	for _, c := range p.chunks {
		bytes := int64(float64(c.Size) / float64(chunkBytes) * float64(whole.Bytes))
		rows := min(c.rows.End, whole.Rows.Len()) - started
		if rows <= 0 {
			lastRow += bytes
			continue
		}
		if started > 0 {
			x = x.Extend(1, lastRow, grain)
		}
		if started, lastRow = started+rows, bytes/rows; rows > 1 {
			x = x.Extend(rows-1, bytes-lastRow, grain)
		}
	}
	return x.Extend(1, lastRow, grain)
}
