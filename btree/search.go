package btree

import (
	"bytes"
	"context"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

func (k kind) Search(ctx context.Context, stored indexkind.Stored, t arrow.DataType, predicate indexkind.Predicate) (indexkind.Matches, error) {
	return indexkind.SearchOne(ctx, k, stored, t, predicate)
}

func (kind) SearchEach(ctx context.Context, stored indexkind.Stored, t arrow.DataType, queries []indexkind.Ranges) ([]indexkind.Matches, error) {
	segment, err := openSegment(ctx, stored, t)
	if err != nil {
		return nil, err
	}
	defer segment.close()
	found, union := indexkind.NewCollector(len(queries)), indexkind.Union(queries)
	var pages []page
	for _, p := range segment.pages {
		if union.Nulls && p.Nulls > 0 || p.Max != nil && union.Touches(p.Min, p.Max) {
			pages = append(pages, p)
		}
	}
	if len(pages) == 0 {
		return found.Matches(), nil
	}
	live, err := stored.LiveIDs(ctx, false)
	if err != nil {
		return nil, err
	}
	var ids []uint64
	add := func(query int, more []uint64) {
		ids = append(ids[:0], more...) // other queries need them as they are
		found.Add(query, rowset.KeepLive(ids, live))
	}
	err = segment.readPages(ctx, pages, func(b *batch) error {
		for i, query := range queries {
			if query.Nulls {
				add(i, b.nulls)
			}
		}
		for start, end := 0, 0; start < b.entries.Len(); start = end {
			end = ascendsUntil(&b.entries, start)
			low, high := b.entries.Key(start), b.entries.Key(end-1)
			for i, query := range queries {
				for _, in := range query.Within(low, high) {
					from, to := placeOf(&b.entries, start, end, in.Low), end
					if in.High != nil {
						to = placeOf(&b.entries, from, end, in.High)
					}
					add(i, b.entries.IDs[from:to])
				}
			}
		}
		return nil
	})
	return found.Matches(), err
}

// ascendsUntil returns the first entry after start that is out of order, or else the
// number of entries. Only verify insists on the order.
func ascendsUntil(entries *sortkey.Entries, start int) int {
	end := start + 1
	for end < entries.Len() && !entries.Less(end, end-1) {
		end++
	}
	return end
}

// placeOf returns the first of some ascending entries whose key is at least bound.
func placeOf(entries *sortkey.Entries, start, end int, bound []byte) int {
	var key []byte
	return start + sort.Search(end-start, func(i int) bool {
		key = entries.AppendKey(key[:0], start+i)
		return bytes.Compare(key, bound) >= 0
	})
}
