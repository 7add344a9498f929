package btree

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

func (kind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	query := predicate.(indexkind.Ranges)
	matches := indexkind.Matches{Rows: rowset.Set{}, Exact: true}
	segment, err := openSegment(ctx, stored, t)
	if err != nil {
		return matches, err
	}
	defer segment.close()
	var pages []page
	for _, p := range segment.pages {
		if query.Nulls && p.Nulls > 0 || p.Max != nil && query.Touches(p.Min, p.Max) {
			pages = append(pages, p)
		}
	}
	if len(pages) == 0 {
		return matches, nil
	}
	live, err := stored.LiveIDs(ctx, false)
	if err != nil {
		return matches, err
	}
	var key []byte
	found := rowset.NewBuilder(matches.Rows)
	err = segment.readPages(ctx, pages, func(b *batch) error {
		if n := b.entries.Len(); n > 0 && !query.Covers(b.entries.Key(0), b.entries.Key(n-1)) {
			b.entries.Keep(func(i int, id uint64) (uint64, bool) {
				key = b.entries.AppendKey(key[:0], i)
				return id, query.Covers(key, key)
			})
		}
		if !query.Nulls {
			b.nulls = b.nulls[:0]
		}
		b.keepLive(live)
		found.Add(b.entries.IDs)
		found.Add(b.nulls)
		return nil
	})
	found.Flush()
	return matches, err
}
