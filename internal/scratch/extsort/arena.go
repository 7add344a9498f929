package extsort

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
)

// arena holds wide entries while they are sorted: each is its row id and then
// its key, so that reading one back is a single cache miss. A pair's value is
// the key's offset in the high half and its length in the low.
type arena []byte

const idBytes = 8

func (a arena) key(p pair) []byte { return a[p.value>>32:][:uint32(p.value)] }

func (a arena) id(p pair) uint64 { return binary.LittleEndian.Uint64(a[p.value>>32-idBytes:]) }

// add appends the entries of src from start up to end, and a pair for each.
func (a *arena) add(pairs []pair, src *sortkey.Entries, start, end int) []pair {
	at := len(*a)
	size := int(src.Offsets[end]-src.Offsets[start]) + idBytes*(end-start)
	buf := slices.Grow(*a, size)[:at+size]
	for i := start; i < end; i++ {
		key := src.Bytes(i)
		binary.LittleEndian.PutUint64(buf[at:], src.IDs[i])
		at += idBytes
		pairs = append(pairs, pair{wordAt(key, 0), uint64(at)<<32 | uint64(len(key))})
		at += copy(buf[at:], key)
	}
	*a = buf
	return pairs
}

// gather appends the entries that pairs stand for.
func (a arena) gather(dst *sortkey.Entries, pairs []pair) {
	// Loads that depend on nothing overlap their cache misses; the copies would not.
	n := len(pairs)
	dst.IDs, dst.Offsets = slices.Grow(dst.IDs, n)[:len(dst.IDs)+n], slices.Grow(dst.Offsets, n)[:len(dst.Offsets)+n]
	ids, ends, data := dst.IDs[len(dst.IDs)-n:][:n], dst.Offsets[len(dst.Offsets)-n:][:n], dst.Data
	for i, p := range pairs {
		ids[i], ends[i] = a.id(p), int32(a[p.value>>32+uint64(uint32(p.value))-1])
	}
	for i, p := range pairs {
		data = append(data, a.key(p)...)
		ends[i] = int32(len(data))
	}
	dst.Data = data
}

// wordAt returns eight bytes of key as a number, padded with zeros.
func wordAt(key []byte, depth int) uint64 {
	var word uint64
	if depth+8 <= cap(key) {
		// Where a key ends cannot be predicted, so what follows it is masked off.
		word = binary.BigEndian.Uint64(key[depth : depth+8])
		return word &^ (math.MaxUint64 >> uint(8*max(len(key)-depth, 0)))
	}
	for i := depth; i < len(key); i++ {
		word |= uint64(key[i]) << (56 - 8*(i-depth))
	}
	return word
}

// maxRadixRounds bounds the recursion on keys that are prefixes of each other.
const maxRadixRounds = 64

// sort orders pairs by their whole keys, and keeps equal keys in order. The keys
// agree before depth, and each pair holds its word at depth. The result is in
// pairs or in scratch, as for sortPairs.
func (a arena) sort(pairs, scratch []pair, depth, round int) []pair {
	if spread(pairs, scratch) {
		pairs, scratch = scratch[:len(pairs)], pairs
	}
	for start := 0; start < len(pairs); {
		end := start + 1
		for end < len(pairs) && pairs[end].key == pairs[start].key {
			end++
		}
		if end-start > 1 {
			a.sortTies(pairs[start:end], scratch[start:end], depth+8, round+1)
		}
		start = end
	}
	return pairs
}

// sortTies orders keys that agree before depth, once short ones are padded.
func (a arena) sortTies(ties, scratch []pair, depth, round int) {
	if round > maxRadixRounds {
		slices.SortStableFunc(ties, func(x, y pair) int { return bytes.Compare(a.key(x), a.key(y)) })
		return
	}
	longest, differ := a.loadWords(ties, depth)
	if !differ && longest > depth+8 {
		depth += max(8, a.sharedFrom(ties, depth))
		_, differ = a.loadWords(ties, depth)
	}
	if !differ && longest <= depth+8 {
		// Only trailing zeros can differ, and the shorter key comes first.
		for i, p := range ties {
			ties[i].key = uint64(uint32(p.value))
		}
		sortInPlace(ties, scratch)
		return
	}
	if sorted := a.sort(ties, scratch, depth, round); &sorted[0] != &ties[0] {
		copy(ties, sorted)
	}
}

// loadWords gives each pair its word at depth. It decides nothing on the way, so
// that its cache misses overlap.
func (a arena) loadWords(pairs []pair, depth int) (longest int, differ bool) {
	first, changed := wordAt(a.key(pairs[0]), depth), uint64(0)
	for i, p := range pairs {
		word := wordAt(a.key(p), depth)
		pairs[i].key, changed, longest = word, changed|(word^first), max(longest, int(uint32(p.value)))
	}
	return longest, changed != 0
}

// sharedFrom returns how many bytes from depth on all the keys have in common.
func (a arena) sharedFrom(pairs []pair, depth int) int {
	tail := func(p pair) []byte {
		key := a.key(p)
		return key[min(depth, len(key)):]
	}
	shared := tail(pairs[0])
	for _, p := range pairs[1:] {
		if shared = commonPrefix(shared, tail(p)); len(shared) == 0 {
			break
		}
	}
	return len(shared)
}

func commonPrefix(a, b []byte) []byte {
	if bytes.HasPrefix(b, a) {
		return a
	}
	n := 0
	for n < len(b) && a[n] == b[n] {
		n++
	}
	return a[:n]
}
