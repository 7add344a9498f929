package extsort

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// entrant is a cursor in the tournament, with its current word key, or the
// code of its wide one.
type entrant struct {
	word   uint64
	cursor uint64
}

// exhausted has the highest word, and loses the tie to every real cursor.
var exhausted = entrant{math.MaxUint64, math.MaxUint64}

// tournament merges cursors with a tree of losers, which takes one comparison a
// level where container/heap takes two. Node i has the children 2i and 2i+1,
// cursor c is leaf len(cursors)+c, and node 0 is the winner.
type tournament struct {
	cursors []cursor
	nodes   []entrant
	wide    bool
	// depth is the length of the start that all wide keys share.
	depth int
}

func (t *tournament) start(ctx context.Context) error {
	n := len(t.cursors)
	t.nodes = make([]entrant, max(n, 1))
	winners := slices.Repeat([]entrant{exhausted}, max(2*n, 2))
	for i := range t.cursors {
		if more, err := t.cursors[i].nextPage(ctx); err != nil {
			return err
		} else if more {
			winners[n+i] = t.first(uint64(i))
		}
	}
	for node := n - 1; node > 0; node-- {
		winner, loser := winners[2*node], winners[2*node+1]
		if loser.word < winner.word {
			winner, loser = loser, winner
		} else if loser.word == winner.word {
			winner, loser = t.breakTie(winner, loser)
		}
		winners[node], t.nodes[node] = winner, loser
	}
	t.nodes[0] = winners[1]
	return nil
}

// first returns a cursor as an entrant that follows no key.
func (t *tournament) first(i uint64) entrant {
	c := &t.cursors[i]
	if t.wide {
		return entrant{codeAt(0, t.column(c.page.Bytes(c.pos), 0)), i}
	}
	return entrant{c.page.Words[c.pos], i}
}

// breakTie orders two entrants with the same word.
func (t *tournament) breakTie(a, b entrant) (winner, loser entrant) {
	if b.cursor < a.cursor {
		a, b = b, a
	}
	if t.wide && b != exhausted {
		return t.breakWideTie(a, b)
	}
	return a, b
}

// fill appends the next entries to the empty dst, up to rows of them.
func (t *tournament) fill(ctx context.Context, dst *sortkey.Entries, rows int) error {
	if t.wide {
		return t.fillWide(ctx, dst, rows)
	}
	words, ids := slices.Grow(dst.Words, rows)[:rows], slices.Grow(dst.IDs, rows)[:rows]
	n, winner := 0, t.nodes[0]
	for n < rows && winner.cursor != exhausted.cursor {
		i := winner.cursor
		c := &t.cursors[i]
		words[n], ids[n] = winner.word, c.page.IDs[c.pos]
		n++
		if c.pos++; c.pos == c.end {
			if more, err := c.nextPage(ctx); err != nil {
				return err
			} else if more {
				winner.word = c.page.Words[c.pos]
			} else {
				winner = exhausted
			}
		} else if word := c.page.Words[c.pos]; word != winner.word {
			winner.word = word
		} else {
			continue // an equal key wins again
		}
		winner = replayWords(t.nodes, i, winner)
	}
	t.nodes[0], dst.Words, dst.IDs = winner, words[:n], ids[:n]
	return nil
}

// replayWords plays e from its leaf to the top, and returns the new winner. Who
// wins a match cannot be predicted, so the swap is done with masks.
func replayWords(nodes []entrant, leaf uint64, e entrant) entrant {
	for i := (uint64(len(nodes)) + leaf) / 2; i > 0; i /= 2 {
		node := &nodes[i]
		_, borrow := bits.Sub64(node.cursor, e.cursor, 0)
		swap, _ := bits.Sub64(0, 0, lessWithBorrow(node.word, e.word, borrow))
		e = exchange(node, e, swap)
	}
	return e
}

func lessWithBorrow(a, b, borrow uint64) uint64 {
	_, borrow = bits.Sub64(a, b, borrow)
	return borrow
}

// exchange swaps *node and e if mask is all ones.
func exchange(node *entrant, e entrant, mask uint64) entrant {
	word, cursor := (node.word^e.word)&mask, (node.cursor^e.cursor)&mask
	*node = entrant{node.word ^ word, node.cursor ^ cursor}
	return entrant{e.word ^ word, e.cursor ^ cursor}
}
