package analyzer

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"
)

// Dropped is the number of a word that makes no token.
const Dropped = 0

// maxText keeps offsets within 32 bits.
const maxText = 1 << 30

// ErrTooLong is for a document that no build can hold.
var ErrTooLong = errors.New("a document, or its tokens, take more than the limit of 1 GiB")

// Vocabulary numbers tokens from 1, in the order in which they come.
type Vocabulary struct {
	*Analyzer
	// Token n is text[ends[n-1]:ends[n]].
	text []byte
	ends []uint32
	// table finds a token. A slot has 32 bits of its hash above its number.
	table []uint64
	// sorted has the first len(sorted) numbers, in the order of their tokens.
	sorted  []sortKey
	cache   cache
	numbers []uint32
}

// NewVocabulary returns one that spends at most cacheSize bytes on remembering words.
func NewVocabulary(a *Analyzer, cacheSize int64) *Vocabulary {
	v := &Vocabulary{Analyzer: a, table: make([]uint64, 1<<10), cache: newCache(cacheSize)}
	v.Reset()
	return v
}

// Reset forgets all tokens.
func (v *Vocabulary) Reset() {
	v.text, v.ends, v.sorted = v.text[:0], append(v.ends[:0], 0), v.sorted[:0]
	clear(v.table)
	v.cache.reset()
}

// Len returns the highest number so far.
func (v *Vocabulary) Len() int { return len(v.ends) - 1 }

// Token returns the token that has a number.
func (v *Vocabulary) Token(number uint32) []byte { return v.text[v.ends[number-1]:v.ends[number]] }

// Size returns the bytes that the tokens need until they are sorted, with room to grow.
func (v *Vocabulary) Size() int64 { return int64(2*len(v.text) + 64*v.Len()) }

// Analyze passes the number of each word's token to visit, some at a time.
func (v *Vocabulary) Analyze(text []byte, visit func(numbers []uint32) error) error {
	if len(text) > maxText {
		return ErrTooLong
	}
	text = slices.Grow(text, inlineRead)
	return v.split(text, func(bounds []uint32) error {
		n := len(bounds) / 2
		v.numbers = slices.Grow(v.numbers[:0], 2*n)
		numbers := v.numbers[:n]
		for _, i := range v.cache.lookUp(numbers, v.numbers[n:2*n], text, bounds) {
			word := text[bounds[2*i]:bounds[2*i+1]]
			number, ok := v.cache.get(word)
			if !ok {
				if token, kept := v.token(word); kept {
					number = v.number(token)
				}
				if v.cache.put(word, number); len(v.text) > 2*maxText {
					return ErrTooLong
				}
			}
			numbers[i] = number
		}
		return visit(numbers)
	})
}

func (v *Vocabulary) number(token []byte) uint32 {
	hash, mask := xxh3.Hash(token)>>32, uint64(len(v.table)-1)
	at := hash & mask
	for ; v.table[at] != 0; at = (at + 1) & mask {
		if slot := v.table[at]; slot>>32 == hash && bytes.Equal(v.Token(uint32(slot)), token) {
			return uint32(slot)
		}
	}
	v.text = append(v.text, token...)
	v.ends = append(v.ends, uint32(len(v.text)))
	if v.table[at] = hash<<32 | uint64(v.Len()); 4*v.Len() > 3*len(v.table) {
		v.grow()
	}
	return uint32(v.Len())
}

func (v *Vocabulary) grow() {
	old := v.table
	v.table = make([]uint64, 2*len(old))
	mask := uint64(len(v.table) - 1)
	for _, slot := range old {
		at := slot >> 32 & mask
		for slot != 0 && v.table[at] != 0 {
			at = (at + 1) & mask
		}
		v.table[at] |= slot
	}
}

// sortKey has a token's first eight bytes, which decide most comparisons.
type sortKey struct {
	high, low, number uint32
}

// Sorted yields the numbers in the order of their tokens. It sorts only the new ones.
func (v *Vocabulary) Sorted(yield func(number uint32) bool) {
	compare := func(a, b sortKey) int {
		if order := cmp.Compare(uint64(a.high)<<32|uint64(a.low), uint64(b.high)<<32|uint64(b.low)); order != 0 {
			return order
		}
		return bytes.Compare(v.Token(a.number), v.Token(b.number))
	}
	old := len(v.sorted)
	fresh := make([]sortKey, v.Len()-old)
	for i := range fresh {
		var start [8]byte
		number := uint32(old + i + 1)
		copy(start[:], v.Token(number))
		fresh[i] = sortKey{binary.BigEndian.Uint32(start[:]), binary.BigEndian.Uint32(start[4:]), number}
	}
	slices.SortFunc(fresh, compare)
	v.sorted = append(v.sorted, fresh...)
	for at := len(v.sorted) - 1; len(fresh) > 0; at-- {
		if next := fresh[len(fresh)-1]; old > 0 && compare(v.sorted[old-1], next) > 0 {
			v.sorted[at], old = v.sorted[old-1], old-1
		} else {
			v.sorted[at], fresh = next, fresh[:len(fresh)-1]
		}
	}
	for _, key := range v.sorted {
		if !yield(key.number) {
			return
		}
	}
}
