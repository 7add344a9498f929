package extsort

import (
	"bytes"
	"cmp"
	"context"
	"sort"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

const (
	// Every window searches every run. Offers of this size keep that small beside the work on the entries.
	leastOfferRows, leastOfferBytes = 32, 16 << 10
	// windowBytes is about the most key bytes in a window of a few runs.
	windowBytes = 256 << 10
)

func (m *Merger) fill(ctx context.Context, dst *sortkey.Entries, rows int) error {
	return m.window.fill(dst, rows, func() (bool, error) { return m.nextWindow(ctx) })
}

// nextWindow takes from every run what lies up to a common bound, and sorts that. Unlike a
// heap it takes little longer for more runs, and no step waits for the one before it.
func (m *Merger) nextWindow(ctx context.Context) (bool, error) {
	if len(m.open) == 0 {
		return false, nil
	}
	w, depth := &m.window, m.chooseEntries()
	w.pairs, w.arena = w.pairs[:0], w.arena[:0]
	open := m.open[:0]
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

// chooseEntries sets each run's last, and returns how many bytes the chosen keys have in common.
func (m *Merger) chooseEntries() (depth int) {
	// Each run offers its next few entries. The lowest key that ends an offer is the bound.
	rows, keyBytes := max(2*windowRows/len(m.open), leastOfferRows), max(windowBytes/len(m.open), leastOfferBytes)
	lowest := m.open[0]
	for _, c := range m.open {
		if c.offer(rows, keyBytes); compareKeys(&c.page, c.last, &lowest.page, lowest.last) < 0 {
			lowest = c
		}
	}
	bound, at := &lowest.page, lowest.last
	var shared []byte
	if bound.Wide {
		shared = bound.Bytes(at)
	}
	// The bound's ties must come in the order of their runs, so they stop at the first run that
	// may have more. Some are taken past the offers, or a frequent key would take one offer a window.
	ties, spare := true, min(windowRows, windowBytes/max(len(shared), 1))
	for _, c := range m.open {
		offered := c.last
		if c.cutOffer(bound, at, ties); c.last == offered {
			limit := min(offered+spare, c.end-1)
			c.last = limit
			c.cutOffer(bound, at, true)
			ties, spare = c.last < limit, spare-(c.last-offered+1)
		}
		if bound.Wide && c.last >= c.pos {
			shared = commonPrefix(shared, c.page.Bytes(c.pos))
		}
	}
	return len(shared)
}

// offer sets last to take at least one entry, and otherwise at most the given rows and key bytes.
func (c *cursor) offer(rows, keyBytes int) {
	n := min(rows, c.end-c.pos)
	for c.page.Wide && n > 1 && int(c.page.Offsets[c.pos+n]-c.page.Offsets[c.pos]) > keyBytes {
		n = n * 3 / 4
	}
	c.last = c.pos + n - 1
}

// cutOffer lowers last, to pos-1 at the least, so that it takes only keys below that of
// bound's entry at, and with ties those equal to it.
func (c *cursor) cutOffer(bound *sortkey.Entries, at int, ties bool) {
	after := func(i int) bool {
		order := compareKeys(&c.page, c.pos+i, bound, at)
		return order > 0 || order == 0 && !ties
	}
	if after(0) {
		c.last = c.pos - 1
	} else {
		c.last = c.pos + sort.Search(c.last-c.pos+1, after) - 1
	}
}

func compareKeys(a *sortkey.Entries, i int, b *sortkey.Entries, j int) int {
	if a.Wide {
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	}
	return cmp.Compare(a.Words[i], b.Words[j])
}
