package extsort

import (
	"bytes"
	"context"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// Wide keys meet in the tournament as offset-value codes. A key, padded with
// zeros, is a row of 7-byte columns. Its code names the first column in which it
// differs from the key that last beat it, and holds that column:
//
//	u8 maxColumns minus the column's number, 7 bytes of the key
//
// Two keys that lost to the same key are in the order of their codes, so text
// with long common starts is seldom compared. Code 0 says that no column differs.
const (
	columnBytes = 7
	maxColumns  = 255
)

func codeAt(column int, value uint64) uint64 { return uint64(maxColumns-column)<<56 | value }

func (t *tournament) column(key []byte, column int) uint64 {
	return wordAt(key, t.depth+columnBytes*column) >> 8
}

// codes returns the code that each key would have after losing to the other.
// They agree before the given column.
func (t *tournament) codes(a, b []byte, column int) (ofA, ofB uint64) {
	for length := max(len(a), len(b)) - t.depth; column*columnBytes < length && column < maxColumns; column++ {
		if x, y := t.column(a, column), t.column(b, column); x != y {
			return codeAt(column, x), codeAt(column, y)
		}
	}
	return 0, 0
}

func (t *tournament) keyOf(e entrant) []byte {
	c := &t.cursors[e.cursor]
	return c.page.Bytes(c.pos)
}

// breakWideTie takes two entrants with one code, the earlier cursor first, and
// gives the loser a new code.
func (t *tournament) breakWideTie(a, b entrant) (winner, loser entrant) {
	x, y := t.keyOf(a), t.keyOf(b)
	ofA, ofB := t.codes(x, y, maxColumns+1-int(a.word>>56))
	if ofA > ofB || ofA == ofB && bytes.Compare(x, y) > 0 {
		return b, entrant{ofA, a.cursor}
	}
	return a, entrant{ofB, b.cursor}
}

func (t *tournament) fillWide(ctx context.Context, dst *sortkey.Entries, rows int) error {
	winner, maxBytes := t.nodes[0], rows*(pageKeyBytes/pageRows)
	for len(dst.IDs) < rows && len(dst.Data) < maxBytes && winner.cursor != exhausted.cursor {
		i := winner.cursor
		c := &t.cursors[i]
		key := c.page.Bytes(c.pos)
		dst.Data = append(dst.Data, key...)
		dst.Offsets = append(dst.Offsets, int32(len(dst.Data)))
		dst.IDs = append(dst.IDs, c.page.IDs[c.pos])
		if c.pos++; c.pos == c.end {
			key = dst.Bytes(dst.Len() - 1) // the page is about to be overwritten
			if more, err := c.nextPage(ctx); err != nil {
				return err
			} else if !more {
				winner = exhausted
			}
		}
		if winner.cursor != exhausted.cursor {
			next := c.page.Bytes(c.pos)
			code, _ := t.codes(next, key, 0)
			if code == 0 && bytes.Equal(next, key) {
				continue // an equal key wins again
			}
			winner.word = code
		}
		winner = t.replayWide(i, winner)
	}
	t.nodes[0] = winner
	return nil
}

func (t *tournament) replayWide(leaf uint64, e entrant) entrant {
	nodes := t.nodes
	for i := (uint64(len(nodes)) + leaf) / 2; i > 0; i /= 2 {
		if node := &nodes[i]; node.word != e.word {
			e = exchange(node, e, -lessWithBorrow(node.word, e.word, 0))
		} else {
			e, *node = t.breakTie(e, *node)
		}
	}
	return e
}
