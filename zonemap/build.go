package zonemap

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// Build makes a zone of each window of physical rows that has a live one. Fixed
// windows let a fragment be cut between workers.
func (k zoned) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	return k.writePart(ctx, env, func(w *zoneWriter) (int64, rowset.Set, error) {
		b := builder{out: w, values: w.format.newValues(), zoneRows: w.format.zoneRows(), nullRows: rowset.Set{}}
		if err := rows.Each(b.add); err != nil {
			return 0, nil, err
		}
		return b.rows, b.nullRows, b.finishZone()
	})
}

type builder struct {
	out      *zoneWriter
	zoneRows uint64
	rows     int64
	nullRows rowset.Set

	// zone is open until an address at or past windowEnd comes.
	zone      zone
	windowEnd uint64

	values values
	nulls  []uint64
}

func (b *builder) add(column arrow.Array, addresses []uint64) (err error) {
	if b.nulls, err = b.values.load(b.nulls[:0], column, addresses); err != nil {
		return err
	}
	b.rows += int64(len(addresses))
	b.nullRows.Add(b.nulls...)
	for done, nulls := 0, b.nulls; len(addresses) > 0; {
		if first := addresses[0]; first >= b.windowEnd || first>>32 != b.zone.start>>32 {
			if err := b.finishZone(); err != nil {
				return err
			}
			offset := uint64(uint32(first))
			b.zone.start, b.windowEnd = first, first-offset%b.zoneRows+b.zoneRows
		}
		rows, _ := slices.BinarySearch(addresses, b.windowEnd)
		nullRows, _ := slices.BinarySearch(nulls, b.windowEnd)
		b.zone.end = addresses[rows-1] + 1
		b.zone.nulls += uint32(nullRows)
		end := done + rows - nullRows
		if end > done {
			b.values.addTo(&b.zone, done, end)
		}
		addresses, nulls, done = addresses[rows:], nulls[nullRows:], end
	}
	return nil
}

func (b *builder) finishZone() error {
	z := b.zone
	b.zone = zone{}
	if z.end == 0 {
		return nil
	}
	return b.out.add(z)
}
