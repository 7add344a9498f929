package btree

import "github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"

// pageBounds is a row of the lookup. A nil key is a null.
type pageBounds struct {
	Number int64  `json:"number"`
	Min    []byte `json:"min"`
	Max    []byte `json:"max"`
	Nulls  int64  `json:"nulls,omitempty"`
	Rows   int64  `json:"rows"`
}

// appendBounds adds the bounds of the next stretch of entries, which may
// continue the last page.
func appendBounds(pages []pageBounds, next pageBounds) []pageBounds {
	if len(pages) == 0 || pages[len(pages)-1].Number != next.Number {
		return append(pages, next)
	}
	last := &pages[len(pages)-1]
	last.Max, last.Nulls, last.Rows = next.Max, last.Nulls+next.Nulls, last.Rows+next.Rows
	return pages
}

// lookupBuilder follows sorted entries from any rank on, so its first and last
// pages may be partial.
type lookupBuilder struct {
	pageSize int64
	// next is the rank of the next entry in the segment.
	next  int64
	pages []pageBounds
}

func (b *lookupBuilder) addNulls(n int) {
	b.add(n, func(start, end int) pageBounds { return pageBounds{Nulls: int64(end - start)} })
}

func (b *lookupBuilder) addKeys(list *sortkey.List) {
	b.add(list.Len(), func(start, end int) pageBounds { return pageBounds{Min: list.Key(start), Max: list.Key(end - 1)} })
}

func (b *lookupBuilder) add(n int, boundsOf func(start, end int) pageBounds) {
	for start := 0; start < n; {
		end := min(n, start+int(b.pageSize-b.next%b.pageSize))
		bounds := boundsOf(start, end)
		bounds.Number, bounds.Rows = b.next/b.pageSize, int64(end-start)
		b.pages = appendBounds(b.pages, bounds)
		b.next += bounds.Rows
		start = end
	}
}
