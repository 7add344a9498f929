package zonemap

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

func (kind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	query := predicate.(indexkind.Ranges)
	matches := indexkind.Matches{Rows: rowset.Set{}}
	s, err := openSegment(ctx, stored, t)
	if err != nil {
		return matches, err
	}
	defer s.file.Close()
	if query.Nulls {
		nullRows, err := s.nullRows(ctx)
		if err != nil {
			return matches, err
		}
		if nullRows != nil {
			matches.Rows, matches.Exact, query.Nulls = nullRows, len(query.Intervals) == 0, false
		}
	}
	if matches.Exact {
		return matches, nil
	}
	wantsNaN := wantsNaN(s.codec, query)
	return matches, s.zones(ctx, wholeSegment, func(z zone) error {
		if query.Nulls && z.nulls > 0 || wantsNaN && z.nans > 0 || z.mayHold(query) {
			offset := uint64(uint32(z.start))
			matches.Rows.Group(uint32(z.start>>32)).AddRange(offset, offset+z.end-z.start)
		}
		return nil
	})
}

// wantsNaN reports whether a query takes in a NaN of either sign. A zone's
// bounds do not say which it holds.
func wantsNaN(codec sortkey.Codec, query indexkind.Ranges) bool {
	if !codec.IsFloat() {
		return false
	}
	negative, positive := codec.Infinities()
	return query.Touches(nil, wordKey(negative-1)) || query.Touches(wordKey(positive+1), bytes.Repeat([]byte{0xff}, 8))
}

// mayHold reports whether one of the zone's values, NaN aside, may be asked for.
// Some releases left the bounds of decimals out.
func (z zone) mayHold(query indexkind.Ranges) bool {
	if z.min == nil || z.max == nil {
		return z.hasValues() && len(query.Intervals) > 0
	}
	return query.Touches(z.min, z.max)
}
