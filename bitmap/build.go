package bitmap

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
)

const (
	// What a grouper holds for each row and for each distinct key, with room to grow.
	bytesPerRow = 32
	bytesPerKey = 160
	// maxRunBytes keeps the numbers of keys and of rows within 32 bits.
	maxRunBytes = 32 << 30
)

func (kind) Build(ctx context.Context, env indexkind.Env, rows indexkind.Rows) (indexkind.Part, error) {
	g := newGrouper(env)
	g.reserve(int(min(rows.AtMost, env.Memory/2/bytesPerRow)))
	err := env.EachEntries(rows, func(entries *sortkey.Entries, nulls []uint64) error {
		g.addEntries(entries)
		g.addKey(nil, nulls)
		return g.spillIfFull(ctx)
	})
	if err != nil {
		return indexkind.Part{}, err
	}
	return g.finish(ctx)
}

// grouper collects the ids of each key, and writes a run whenever memory is full.
// It numbers the keys as they come, and sorts the ids by number only at the end.
// A row may have a key more than once, if it is added with no spill in between.
type grouper struct {
	env indexkind.Env
	// keys holds each number's key. Number 0 is the null.
	keys     [][]byte
	keyBytes int
	byKey    map[string]uint32
	// recent is a cache in front of byKey, by a key's hash.
	recent [1 << recentBits]recentKey

	*rowSpace

	part indexkind.Part
	runs []keysets.Run
}

// rowSpace is a key's number and an id for each row. It is reused from one
// grouper to the next, since fresh memory costs more than the grouping.
type rowSpace struct {
	numbers      []uint32
	ids, grouped []uint64
}

var rowSpaces = sync.Pool{New: func() any { return new(rowSpace) }}

func (s *rowSpace) reserve(rows int) {
	s.numbers, s.ids = slices.Grow(s.numbers, rows), slices.Grow(s.ids, rows)
}

const recentBits = 14

type recentKey struct {
	hash   uint64
	number uint32
}

func newGrouper(env indexkind.Env) *grouper {
	return &grouper{env: env, keys: [][]byte{nil}, byKey: map[string]uint32{}, rowSpace: rowSpaces.Get().(*rowSpace)}
}

func (g *grouper) addEntries(entries *sortkey.Entries) {
	var word [8]byte
	g.reserve(entries.Len())
	numbers := g.numbers[len(g.numbers):][:entries.Len()]
	for i := range numbers {
		// A word is its own hash, so only a wide key has to be compared.
		hash := entries.Hash(i)
		recent := &g.recent[hash*0x9e3779b97f4a7c15>>(64-recentBits)]
		if recent.number == 0 || recent.hash != hash || entries.Wide && string(g.keys[recent.number]) != string(entries.Bytes(i)) {
			key := word[:]
			if binary.BigEndian.PutUint64(key, hash); entries.Wide {
				key = entries.Bytes(i)
			}
			*recent = recentKey{hash, g.number(key)}
		}
		numbers[i] = recent.number
	}
	g.numbers, g.ids = g.numbers[:len(g.numbers)+len(numbers)], append(g.ids, entries.IDs...)
}

// addKey adds ids under one key, nil being the null.
func (g *grouper) addKey(key []byte, ids []uint64) {
	var number uint32
	if key != nil {
		number = g.number(key)
	}
	for range ids {
		g.numbers = append(g.numbers, number)
	}
	g.ids = append(g.ids, ids...)
}

func (g *grouper) number(key []byte) uint32 {
	number, ok := g.byKey[string(key)]
	if !ok {
		number = uint32(len(g.keys))
		g.byKey[string(key)] = number
		g.keys, g.keyBytes = append(g.keys, append([]byte{}, key...)), g.keyBytes+2*len(key)
	}
	return number
}

func (g *grouper) spillIfFull(ctx context.Context) error {
	if int64(len(g.ids)*bytesPerRow+len(g.keys)*bytesPerKey+g.keyBytes) < min(g.env.Memory/2, maxRunBytes) {
		return nil
	}
	return g.spill(ctx)
}

func (g *grouper) finish(ctx context.Context) (indexkind.Part, error) {
	err := g.spill(ctx)
	rowSpaces.Put(g.rowSpace)
	g.part.Info = indexkind.Encode(g.runs)
	return g.part, err
}

func (g *grouper) spill(ctx context.Context) error {
	if len(g.ids) == 0 {
		return nil
	}
	r, err := keysets.WriteRun(ctx, g.env, g.write)
	g.runs, g.part.Files = append(g.runs, r), append(g.part.Files, r.File)
	g.keys, g.keyBytes, g.numbers, g.ids = g.keys[:1], 0, g.numbers[:0], g.ids[:0]
	clear(g.byKey)
	clear(g.recent[:])
	return err
}

func (g *grouper) write(add keysets.Add) error {
	g.grouped = slices.Grow(g.grouped[:0], len(g.ids))[:len(g.ids)]
	starts := indexkind.GroupByLabel(g.grouped, g.ids, g.numbers, len(g.keys))
	order := make([]uint32, len(g.keys))
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(a, b uint32) int { return keysets.Compare(g.keys[a], g.keys[b]) })
	var set []byte
	for _, number := range order {
		ids := slices.Compact(g.grouped[starts[number]:starts[number+1]])
		if len(ids) == 0 {
			continue
		}
		set, g.part.Entries = rowset.AppendIDs(set[:0], ids), g.part.Entries+int64(len(ids))
		if err := add(g.keys[number], set); err != nil {
			return err
		}
	}
	return nil
}
