package zonemap

import "github.com/lancebeam/lancebeam/internal/lance/rowids"

// remapper moves zones to where a compaction takes their rows, and joins small
// neighbours, so that many tiny fragments do not leave as many tiny zones.
type remapper struct {
	out   *zoneWriter
	moves *rowids.Relocation
	// resolve settles what a zone of one row holds.
	resolve func(zone) (zone, error)
	open    zone
}

func (r *remapper) add(z zone) error {
	for start, end := range r.moves.Ranges(z.start, z.end) {
		next, err := r.resolve(z.at(start, end))
		if err != nil {
			return err
		}
		if f := r.out.format; r.open.end != 0 && r.open.end == next.start && next.end-r.open.start <= f.zoneRows() && f.join(&r.open, next) {
			r.open.end, r.open.nulls = next.end, r.open.nulls+next.nulls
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
