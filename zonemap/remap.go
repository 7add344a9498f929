package zonemap

import (
	"bytes"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// remapper moves zones to where a compaction takes their rows, and joins small
// neighbours, so that many tiny fragments do not leave as many tiny zones.
type remapper struct {
	out         *zoneWriter
	moves       *rowids.Relocation
	rowsPerZone uint64
	open        zone
}

func (r *remapper) add(z zone) error {
	for start, end := range r.moves.Ranges(z.start, z.end) {
		next := z.at(start, end)
		if joined, ok := r.open.join(next); ok && joined.end-joined.start <= r.rowsPerZone {
			r.open = joined
			continue
		}
		if err := r.flush(); err != nil {
			return err
		}
		r.open = next
	}
	return nil
}

func (r *remapper) flush() error {
	z := r.open
	if r.open = (zone{}); z.end == 0 {
		return nil
	}
	return r.out.add(z)
}

// join returns one zone for z and the next, if they touch and both have their bounds.
func (z zone) join(next zone) (zone, bool) {
	if z.end != next.start || z.min == nil || z.max == nil || next.min == nil || next.max == nil {
		return z, false
	}
	return zone{
		min: slices.MinFunc([][]byte{z.min, next.min}, bytes.Compare), max: slices.MaxFunc([][]byte{z.max, next.max}, bytes.Compare),
		nulls: z.nulls + next.nulls, nans: z.nans + next.nans, negativeNaNs: z.negativeNaNs + next.negativeNaNs,
		start: z.start, end: next.end,
	}, true
}
