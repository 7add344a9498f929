package extsort

import (
	"bytes"
	"cmp"
	"context"
	"sort"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

const (
	// leastStep keeps the search of each run small beside the work on its entries.
	leastStep = 32
	// windowBytes is about the most key bytes in a window.
	windowBytes = 256 << 10
)

func (m *Merger) fill(ctx context.Context, dst *sortkey.Entries, rows int) error {
	return m.window.fill(dst, rows, func() (bool, error) { return m.nextWindow(ctx) })
}

// nextWindow takes from every run what lies up to a common bound, and sorts that. Unlike a
// tournament it takes no longer for more runs, and no step waits for the one before it.
func (m *Merger) nextWindow(ctx context.Context) (bool, error) {
	if len(m.open) == 0 {
		return false, nil
	}
	// Each run offers its next few entries. The offer that ends first is taken whole.
	step := max(2*windowRows/len(m.open), leastStep)
	first := 0
	for i, c := range m.open {
		if c.offer(step, windowBytes/len(m.open)); compareKeys(&c.page, c.last, &m.open[first].page, m.open[first].last) < 0 {
			first = i
		}
	}
	w, bound := &m.window, m.open[first]
	var shared []byte
	if w.wide {
		shared = bound.page.Bytes(bound.last)
	}
	for i, c := range m.open {
		if i != first {
			c.last = c.lastUpTo(bound, i < first)
		}
		if w.wide && c.last >= c.pos {
			shared = commonPrefix(shared, c.page.Bytes(c.pos))
		}
	}
	w.pairs, w.arena = w.pairs[:0], w.arena[:0]
	open, depth := m.open[:0], len(shared)
	for _, c := range m.open {
		if end := c.last + 1; w.wide {
			w.pairs = w.arena.add(w.pairs, &c.page, c.pos, end)
		} else {
			added := extend(&w.pairs, end-c.pos)
			words, ids := c.page.Words[c.pos:][:len(added)], c.page.IDs[c.pos:][:len(added)]
			for i := range added {
				added[i] = pair{words[i], ids[i]}
			}
		}
		if c.pos = c.last + 1; c.pos == c.end {
			if more, err := c.nextPage(ctx); err != nil {
				return false, err
			} else if !more {
				continue
			}
		}
		open = append(open, c)
	}
	m.open = open
	w.sort(depth)
	return true, nil
}

// offer sets last to take at least one entry, and otherwise at most the given rows and key bytes.
func (c *cursor) offer(rows, keyBytes int) {
	n := min(rows, c.end-c.pos)
	for c.page.Wide && n > 1 && int(c.page.Offsets[c.pos+n]-c.page.Offsets[c.pos]) > keyBytes {
		n = n * 3 / 4
	}
	c.last = c.pos + n - 1
}

// lastUpTo returns the last entry of c's offer that comes before the end of bound's, or pos-1.
// Equal keys come before it if c has the earlier run.
func (c *cursor) lastUpTo(bound *cursor, earlier bool) int {
	after := func(i int) bool {
		order := compareKeys(&c.page, c.pos+i, &bound.page, bound.last)
		return order > 0 || order == 0 && !earlier
	}
	if after(0) {
		return c.pos - 1
	}
	return c.pos + sort.Search(c.last-c.pos+1, after) - 1
}

func compareKeys(a *sortkey.Entries, i int, b *sortkey.Entries, j int) int {
	if a.Wide {
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	}
	return cmp.Compare(a.Words[i], b.Words[j])
}
