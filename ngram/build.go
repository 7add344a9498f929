package ngram

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

const (
	// What a grouper holds for each of a row's tokens, and for each row.
	bytesPerEntry = 8
	bytesPerRow   = 32
	// Past maxRunBytes a run saves little in the merge, and is slower to group.
	maxRunBytes = 64 << 20
	// usualTokens is more than most rows have.
	usualTokens = 256
)

func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (part indexkind.Part, _ error) {
	g := groupers.Get().(*grouper)
	defer groupers.Put(g)
	limit := int(min(env.Memory/3, maxRunBytes))
	g.reset()
	var runs []keysets.Run
	spill := func() error {
		defer g.reset()
		if len(g.tokens) == 0 {
			return nil
		}
		run, err := keysets.WriteRun(ctx, withTokens(env), g.write)
		runs, part.Files, part.Entries = append(runs, run), append(part.Files, run.File), part.Entries+int64(len(g.tokens))
		return err
	}
	// Growing by steps would cost more than the pages that are never touched.
	g.tokens = withRoom(g.tokens, int(min(int64(limit/bytesPerEntry+noToken), rows.AtMost*usualTokens)))
	err := rows.Each(func(values arrow.Array, ids []uint64) error {
		part.Rows += int64(len(ids))
		texts := textsOf(values)
		for i, id := range ids {
			g.tokens = g.appendRow(g.tokens, texts, i)
			g.endRow(id)
			if len(g.tokens)*bytesPerEntry+len(g.ids)*bytesPerRow < limit {
				continue
			}
			if err := spill(); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = spill()
	}
	part.Info = indexkind.Encode(runs)
	return part, err
}

// withTokens returns env as package keysets wants it, with the keys' type.
func withTokens(env indexkind.Env) indexkind.Env {
	env.Type = fileSchema.Field(0).Type
	return env
}

func keyOf(token uint32) []byte { return binary.BigEndian.AppendUint64(nil, uint64(token)) }

// grouper turns the tokens of each row into the rows of each token, by a counting sort.
type grouper struct {
	tokenizer
	// Row i has the id ids[i], and the tokens from ends[i-1] up to ends[i].
	tokens, ends []uint32
	ids          []uint64

	next      [noToken]uint32
	grouped   []uint32
	tokensIDs []uint64
}

// groupers are reused, since fresh memory costs as much as the grouping.
var groupers = sync.Pool{New: func() any { return new(grouper) }}

// withRoom returns an empty slice with room for n, which is s if that has enough.
func withRoom(s []uint32, n int) []uint32 {
	if cap(s) < n {
		s = make([]uint32, n)
		bufpool.PreferHugePages(s)
	}
	return s[:0]
}

func (g *grouper) reset() { g.tokens, g.ends, g.ids = g.tokens[:0], g.ends[:0], g.ids[:0] }

func (g *grouper) endRow(id uint64) {
	g.ids, g.ends = append(g.ids, id), append(g.ends, uint32(len(g.tokens)))
}

// group puts the numbers of each token's rows in g.grouped, up to g.next[token].
func (g *grouper) group() {
	next := &g.next
	clear(next[:])
	for _, token := range g.tokens {
		next[token]++
	}
	var start uint32
	for token, count := range next {
		next[token], start = start, start+count
	}
	if cap(g.grouped) < len(g.tokens) {
		g.grouped = withRoom(nil, cap(g.tokens))
	}
	grouped, start := g.grouped[:len(g.tokens)], 0
	for row, end := range g.ends {
		for _, token := range g.tokens[start:end] {
			grouped[next[token]] = uint32(row)
			next[token]++
		}
		start = end
	}
}

func (g *grouper) write(add keysets.Add) error {
	g.group()
	g.tokensIDs = slices.Grow(g.tokensIDs[:0], len(g.ids))
	var start uint32
	var set []byte
	for token, end := range &g.next {
		if start == end {
			continue
		}
		ids := g.tokensIDs[:end-start]
		for i, row := range g.grouped[start:end] {
			ids[i] = g.ids[row]
		}
		set, start = rowset.AppendIDs(set[:0], ids), end
		if err := add(keyOf(uint32(token)), set); err != nil {
			return err
		}
	}
	return nil
}
