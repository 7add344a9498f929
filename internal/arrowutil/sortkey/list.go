package sortkey

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
)

// List is a sequence of keys, none of them null.
type List struct {
	Wide bool
	// Words holds the keys unless Wide.
	Words []uint64
	// Key i of a wide list is Data[Offsets[i]:Offsets[i+1]]. An empty list may
	// lack the first offset, which is 0.
	Offsets []int32
	Data    []byte
}

// Len returns the number of keys.
func (l *List) Len() int {
	if l.Wide {
		return max(len(l.Offsets)-1, 0)
	}
	return len(l.Words)
}

// Reset empties l and keeps its memory.
func (l *List) Reset() {
	l.Words, l.Offsets, l.Data = l.Words[:0], l.Offsets[:0], l.Data[:0]
	if l.Wide {
		l.Offsets = append(l.Offsets, 0)
	}
}

// Bytes returns key i of a wide list, without copying it.
func (l *List) Bytes(i int) []byte { return l.Data[l.Offsets[i]:l.Offsets[i+1]] }

// AppendKey appends key i to dst in the form of [Codec.Key].
func (l *List) AppendKey(dst []byte, i int) []byte {
	if l.Wide {
		return append(dst, l.Bytes(i)...)
	}
	return binary.BigEndian.AppendUint64(dst, l.Words[i])
}

// Key returns a copy of key i in the form of [Codec.Key].
func (l *List) Key(i int) []byte { return l.AppendKey([]byte{}, i) }

// Add appends a key given in the form of [Codec.Key].
func (l *List) Add(key []byte) {
	if !l.Wide {
		l.Words = append(l.Words, binary.BigEndian.Uint64(key))
		return
	}
	if len(l.Offsets) == 0 {
		l.Offsets = append(l.Offsets, 0)
	}
	l.Data = append(l.Data, key...)
	l.Offsets = append(l.Offsets, int32(len(l.Data)))
}

// Compare orders key i against a key in the form of [Codec.Key].
func (l *List) Compare(i int, key []byte) int {
	if l.Wide {
		return bytes.Compare(l.Bytes(i), key)
	}
	return cmp.Compare(l.Words[i], binary.BigEndian.Uint64(key))
}

// Less reports whether key i sorts before key j.
func (l *List) Less(i, j int) bool {
	if l.Wide {
		return bytes.Compare(l.Bytes(i), l.Bytes(j)) < 0
	}
	return l.Words[i] < l.Words[j]
}

// Hash returns a digest of key i that is the same in every process.
func (l *List) Hash(i int) uint64 {
	if l.Wide {
		return xxh3.Hash(l.Bytes(i))
	}
	return l.Words[i]
}

// Entries pairs keys with the ids of their rows.
type Entries struct {
	List
	IDs []uint64
}

// Reset empties e and keeps its memory.
func (e *Entries) Reset() {
	e.List.Reset()
	e.IDs = e.IDs[:0]
}

// Keep removes the entries for which keep is false, and gives the others the id
// that it returns. It is called once for each entry, in order.
func (e *Entries) Keep(keep func(i int, id uint64) (uint64, bool)) {
	kept, start := 0, int32(0)
	for i, id := range e.IDs {
		id, ok := keep(i, id)
		if e.Wide {
			end := e.Offsets[i+1]
			if ok {
				e.Offsets[kept+1] = e.Offsets[kept] + int32(copy(e.Data[e.Offsets[kept]:], e.Data[start:end]))
			}
			start = end
		} else {
			e.Words[kept] = e.Words[i]
		}
		if ok {
			e.IDs[kept] = id
			kept++
		}
	}
	e.IDs = e.IDs[:kept]
	if !e.Wide {
		e.Words = e.Words[:kept]
	} else if len(e.Offsets) > 0 {
		e.Offsets, e.Data = e.Offsets[:kept+1], e.Data[:e.Offsets[kept]]
	}
}

// addBytes appends the values that offsets delimit in data.
func addBytes[T int32 | int64](l *List, offsets []T, data []byte) {
	if len(l.Offsets) == 0 {
		l.Offsets = append(l.Offsets, 0)
	}
	shift := T(len(l.Data)) - offsets[0]
	ends := extend(&l.Offsets, len(offsets)-1)
	for i, end := range offsets[1:] {
		ends[i] = int32(end + shift)
	}
	l.Data = append(l.Data, data[offsets[0]:offsets[len(offsets)-1]]...)
}

// extend grows a slice by n elements and returns them, not zeroed.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:]
}
