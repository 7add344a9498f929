package analyzer

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
)

const (
	// A word of up to inlineSize bytes is held in its slot.
	inlineSize = 11
	inlineRead = 12
	// maxCachedSize is the longest word whose length fits in a slot.
	maxCachedSize = 254
	maxLongBytes  = 1 << 24
	// slotSize counts a slot's share of the long words too.
	slotSize = 24
)

// cache remembers the number of each word's token, so that the filters run once for
// each distinct word. It starts afresh when it is full.
type cache struct {
	slots          []slot
	used, maxSlots int
	long           []byte
}

// slot has a word's length plus 1 in the top byte of rest. A short word's bytes fill head
// and the others. For a long word they hold its hash, and where it is among the long words.
type slot struct {
	head         uint64
	rest, number uint32
}

func newCache(size int64) cache {
	return cache{slots: make([]slot, 1<<10), maxSlots: int(min(max(size/slotSize, 1<<10), maxLongBytes/8))}
}

func (c *cache) reset() {
	clear(c.slots)
	c.used, c.long = 0, c.long[:0]
}

// inlineMasks keep the first n of a word's bytes, and have its length's byte as their number.
// The last is for any long word, and makes a key that no slot has.
var inlineMasks = func() (masks [inlineSize + 2]slot) {
	for n := range inlineSize + 1 {
		masks[n] = slot{head: 1<<(8*n) - 1, rest: 1<<(8*max(n-8, 0)) - 1, number: uint32(n+1) << 24}
	}
	masks[inlineSize+1].number = 1
	return masks
}()

// inline makes the key of a word of n bytes.
func inline(text *[inlineRead]byte, n uint32) slot {
	mask := &inlineMasks[n]
	return slot{head: le.Uint64(text[:]) & mask.head, rest: le.Uint32(text[8:])&mask.rest | mask.number}
}

func (s slot) hash() uint64 {
	high, low := bits.Mul64(s.head^0x2d358dccaa6c78a5, uint64(s.rest)^0x9e3779b97f4a7c15)
	return high ^ low
}

// lookUp fills in the numbers of the short words that are in their first slots, and returns
// the places of the others. It has no branch, so that its waits for memory overlap.
// The text must have room for inlineRead bytes after it.
func (c *cache) lookUp(numbers, missed []uint32, text []byte, bounds []uint32) []uint32 {
	slots, mask, count := c.slots, uint64(len(c.slots)-1), 0
	text = text[:cap(text)]
	for i := range numbers {
		start := int(bounds[2*i])
		key := inline((*[inlineRead]byte)(text[start:start+inlineRead]), min(bounds[2*i+1]-uint32(start), inlineSize+1))
		s := &slots[key.hash()&mask]
		differences := s.head ^ key.head | uint64(s.rest^key.rest)
		numbers[i], missed[i] = s.number, uint32((differences|-differences)>>63)
	}
	// In the loop above, a store to a place that depends on a slot would hold up the next look-up.
	for i, miss := range missed {
		missed[count] = uint32(i)
		count += int(miss)
	}
	return missed[:count]
}

// find returns the slot that has a word, or else the empty one that would, and its key.
func (c *cache) find(word []byte) (*slot, slot) {
	var key slot
	if len(word) <= inlineSize {
		var padded [inlineRead]byte
		key = inline(&padded, uint32(copy(padded[:], word)))
	} else {
		key = slot{head: xxh3.Hash(word), rest: uint32(len(word)+1) << 24}
	}
	mask := uint64(len(c.slots) - 1)
	for at := key.hash() & mask; ; at = (at + 1) & mask {
		s := &c.slots[at]
		if s.rest == 0 || s.head == key.head && s.key().rest == key.rest &&
			(len(word) <= inlineSize || bytes.HasPrefix(c.long[s.rest%maxLongBytes:], word)) {
			return s, key
		}
	}
}

// key leaves out where a long word is.
func (s slot) key() slot {
	if s.rest>>24 > inlineSize+1 {
		s.rest &^= maxLongBytes - 1
	}
	return s
}

func (c *cache) get(word []byte) (number uint32, ok bool) {
	if len(word) > maxCachedSize {
		return Dropped, false
	}
	s, _ := c.find(word)
	return s.number, s.rest != 0
}

// put adds a word that the cache does not have.
func (c *cache) put(word []byte, number uint32) {
	if len(word) > maxCachedSize {
		return
	}
	if full := 2*c.used >= len(c.slots); full && 2*len(c.slots) <= c.maxSlots {
		c.grow()
	} else if full || len(c.long) >= 8*c.maxSlots {
		c.reset()
	}
	s, key := c.find(word)
	if key.number = number; len(word) > inlineSize {
		key.rest, c.long = key.rest|uint32(len(c.long)), append(c.long, word...)
	}
	*s, c.used = key, c.used+1
}

func (c *cache) grow() {
	old := c.slots
	c.slots = make([]slot, 2*len(old))
	bufpool.PreferHugePages(c.slots)
	mask := uint64(len(c.slots) - 1)
	for _, s := range old {
		if s.rest == 0 {
			continue
		}
		at := s.key().hash() & mask
		for c.slots[at].rest != 0 {
			at = (at + 1) & mask
		}
		c.slots[at] = s
	}
}
