package zonemap

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

// search finds the nulls that a query asks for, and the zones for which mayHold is true.
func (k zoned) search(
	ctx context.Context, stored indexkind.Stored, t arrow.DataType, query indexkind.Ranges, mayHold func(zone) bool,
) (indexkind.Matches, error) {
	matches := indexkind.Matches{Rows: rowset.Set{}}
	s, err := k.open(ctx, stored, t)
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
	return matches, s.zones(ctx, wholeSegment, nil, func(z zone) error {
		if query.Nulls && z.nulls > 0 || mayHold(z) {
			offset := uint64(uint32(z.start))
			matches.Rows.Group(uint32(z.start>>32)).AddRange(offset, offset+z.end-z.start)
		}
		return nil
	})
}

func (k kind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	query := predicate.(indexkind.Ranges)
	codec, err := sortkey.For(t)
	if err != nil {
		return indexkind.Matches{}, err
	}
	wantsNaN := wantsNaN(codec, query)
	return k.search(ctx, stored, t, query, func(z zone) bool { return wantsNaN && z.nans > 0 || z.mayHold(query) })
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

// Answers is true for tests of single values and of nulls.
func (bloomKind) Answers(t arrow.DataType, predicate indexkind.Predicate) bool {
	query, isRanges := predicate.(indexkind.Ranges)
	return isRanges && checkHashable(t) == nil && singleKeys(query) != nil
}

// singleKeys returns the key of each interval, or nil unless each has only one.
func singleKeys(query indexkind.Ranges) [][]byte {
	keys := [][]byte{}
	for _, in := range query.Intervals {
		if in.Low == nil || !bytes.Equal(in.High, append(slices.Clip(in.Low), 0)) {
			return nil
		}
		keys = append(keys, in.Low)
	}
	return keys
}

func (k bloomKind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	query := predicate.(indexkind.Ranges)
	codec, err := sortkey.For(t)
	if err != nil {
		return indexkind.Matches{}, err
	}
	wanted := codec.Array(singleKeys(query))
	defer wanted.Release()
	hashes := make([]uint64, wanted.Len())
	hashEach(hashes, wanted)
	return k.search(ctx, stored, t, query, func(z zone) bool { return slices.ContainsFunc(hashes, z.filter.mayHold) })
}
