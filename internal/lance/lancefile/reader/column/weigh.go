package column

import (
	"context"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
)

// Grain says how closely to look at the sizes of rows.
type Grain struct {
	// Page is the most bytes of a page whose rows may pass for alike.
	Page int64
	// Run is the most bytes of several rows of a larger page that share an extent.
	Run int64
}

// Weigher is a [Reader] whose pages record where each row ends.
type Weigher interface {
	// Weigh returns stored sizes, in layers that add up. It fetches the offsets of
	// large pages, and no values.
	Weigh(ctx context.Context, grain Grain, arena *collect.Arena) ([]Extents, error)
}

// Extend appends the next rows. They join the last extent if that stays within the grain.
func (x Extents) Extend(rows, bytes int64, grain Grain) Extents {
	end := x.rows()
	if last := len(x) - 1; last >= 0 && x[last].Bytes+bytes <= grain.Run {
		x[last].Rows.End, x[last].Bytes = end+rows, x[last].Bytes+bytes
		return x
	}
	return append(x, Extent{Rows: lancefile.Range{Start: end, End: end + rows}, Bytes: bytes})
}
