package extsort

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/short"
)

// arena holds wide entries while they are sorted, each as a record:
//
//	u32 length of the key, u64 row id, the key
//
// A pair's value is the key's offset in the high half and its length in the low.
type arena []byte

const headerBytes = 12

func (a arena) key(p pair) []byte { return a[p.value>>32:][:uint32(p.value)] }

// put writes a record. It needs room for a key of [short.Bytes].
func (a arena) put(at int, key []byte, id uint64) {
	record := a[at : at+headerBytes+len(key)]
	binary.LittleEndian.PutUint32(record, uint32(len(key)))
	binary.LittleEndian.PutUint64(record[4:], id)
	short.Copy(record[headerBytes:], key)
}

// add appends the entries of src from start up to end, and a pair for each.
func (a *arena) add(pairs []pair, src *sortkey.Entries, start, end int) []pair {
	at := len(*a)
	size := int(src.Offsets[end]-src.Offsets[start]) + headerBytes*(end-start)
	*a = slices.Grow(*a, size+short.Bytes)[:at+size]
	records, added := *a, extend(&pairs, end-start)
	for i, id := range src.IDs[start:end][:len(added)] {
		key := src.Bytes(start + i)
		records.put(at, key, id)
		added[i].value = uint64(at+headerBytes)<<32 | uint64(len(key))
		at += headerBytes + len(key)
	}
	return pairs
}

// appendPairs is add for the records that lie from start up to end.
func (a arena) appendPairs(pairs []pair, start, end int) []pair {
	for start < end {
		size := int(binary.LittleEndian.Uint32(a[start:]))
		start += headerBytes
		pairs = append(pairs, pair{value: uint64(start)<<32 | uint64(size)})
		start += size
	}
	return pairs
}

// gather appends the entries that pairs stand for, until dst has maxBytes. It returns those that it took.
func (a arena) gather(dst *sortkey.Entries, pairs []pair, maxBytes int) []pair {
	at := len(dst.Data)
	size := at
	for i, p := range pairs {
		if size += int(uint32(p.value)); size >= maxBytes {
			pairs = pairs[:i+1]
			break
		}
	}
	dst.Data = slices.Grow(dst.Data, size-at+short.Bytes)[:size]
	ids, ends, data := extend(&dst.IDs, len(pairs)), extend(&dst.Offsets, len(pairs)), dst.Data
	for i, p := range pairs {
		record := a[p.value>>32-8:][:8+uint64(uint32(p.value))]
		short.Copy(data[at:], record[8:])
		at += len(record) - 8
		ids[i], ends[i] = binary.LittleEndian.Uint64(record), int32(at)
	}
	return pairs
}

// wordBytes is how much of a wide key a word holds.
const wordBytes = 7

// wordAt returns the bytes of key from depth on as a number: seven of them, padded with
// zeros, and then how many there are, or 8 if there are more. Words are in the order of their keys.
func wordAt(key []byte, depth int) uint64 {
	if depth+8 > cap(key) {
		return paddedWord(key[depth:])
	}
	// Where a key ends cannot be predicted, so what follows it is masked off.
	left := uint(min(len(key)-depth, 8))
	return binary.BigEndian.Uint64(key[depth:depth+8])&wordMasks[left%16] | uint64(left)
}

var wordMasks = func() (masks [16]uint64) {
	for left := range masks {
		masks[left] = ^(math.MaxUint64 >> (8 * min(left, wordBytes)))
	}
	return masks
}()

func paddedWord(rest []byte) uint64 {
	var padded [8]byte
	padded[7] = byte(copy(padded[:], rest))
	return binary.BigEndian.Uint64(padded[:])
}

// isLast reports whether a word holds all that is left of its key.
func isLast(word uint64) bool { return uint8(word) <= wordBytes }

// word is wordAt for a pair's key. An arena has room after its last record.
func (a arena) word(value uint64, depth int) uint64 {
	at, left := int(value>>32)+depth, uint(min(int(uint32(value))-depth, 8))
	return binary.BigEndian.Uint64(a[at:at+8])&wordMasks[left%16] | uint64(left)
}

// loadWords gives each pair its word at depth, and reports whether any differ.
func (a arena) loadWords(pairs []pair, depth int) (differ bool) {
	first, changed := a.word(pairs[0].value, depth), uint64(0)
	for i, p := range pairs {
		word := a.word(p.value, depth)
		pairs[i].key, changed = word, changed|(word^first)
	}
	return changed != 0
}

// sharedFrom returns how many bytes from depth on all the keys have in common.
func (a arena) sharedFrom(pairs []pair, depth int) int {
	shared := a.key(pairs[0])[depth:]
	for _, p := range pairs[1:] {
		if shared = commonPrefix(shared, a.key(p)[depth:]); len(shared) == 0 {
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
