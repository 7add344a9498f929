package writer

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/pierrec/lz4/v4"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

const (
	// A reader loads a whole dictionary for any one value, so it must stay small.
	maxDictionaryItems = 100_000
	maxDictionaryBytes = 2 << 20
	leastForDictionary = 100
	distinctSample     = 2048
)

// interner numbers the distinct values of a page.
type interner struct {
	items values
	// slots is a hash table of item numbers plus one.
	slots []uint32
	keys  []uint32
	// recent has the last short value with each hash, which spares most look-ups in slots.
	recent []shortValue
}

const (
	shortBytes = 24
	recentBits = 12
)

// shortValue has a value's bytes, padded with zeros. Its size counts from 1, so that an unused one matches nothing.
type shortValue struct {
	a, b, c   uint64
	size, key uint32
}

// shortMasks keep the bytes of a value of each size.
var shortMasks = func() (masks [shortBytes + 1][3]uint64) {
	for size := range masks {
		for i := range size {
			masks[size][i/8] |= 0xFF << (i % 8 * 8)
		}
	}
	return masks
}()

func (t *interner) reset(s *shape, limit int) {
	t.items.clear(s)
	t.slots = appendCopies(t.slots[:0], 0, 2<<bits.Len(uint(limit)))
	t.keys = t.keys[:0]
}

// keyOf adds value if it is new. The caller stops once the limit is passed.
func (t *interner) keyOf(value []byte) uint32 {
	mask := uint64(len(t.slots) - 1)
	for at := xxh3.Hash(value) & mask; ; at = (at + 1) & mask {
		if t.slots[at] == 0 {
			t.items.add(value)
			t.slots[at] = uint32(t.items.n)
		} else if !bytes.Equal(t.items.at(int(t.slots[at]-1)), value) {
			continue
		}
		return t.slots[at] - 1
	}
}

// intern gives each value a key, unless more than limit of them differ. A value
// with a level other than 0 in def gets the key before it.
func (t *interner) intern(v *values, def []uint16, limit int) bool {
	t.reset(v.shape, min(limit, v.n))
	t.keys, _ = extend(t.keys, v.n)
	hashBits := min(bits.Len(uint(v.n)), recentBits)
	t.recent = appendCopies(t.recent[:0], shortValue{}, 1<<hashBits)
	var key uint32
	var previous []byte
	for i := range t.keys {
		switch value := v.at(i); {
		case len(def) > 0 && def[i] != 0:
		case len(value) <= shortBytes && cap(value) >= shortBytes:
			words, mask := (*[shortBytes]byte)(value[:shortBytes]), &shortMasks[len(value)]
			a, b, c := le.Uint64(words[:8])&mask[0], le.Uint64(words[8:16])&mask[1], le.Uint64(words[16:])&mask[2]
			seen, size := &t.recent[(a^bits.RotateLeft64(b, 21)^bits.RotateLeft64(c, 42))*0x9E3779B97F4A7C15>>(64-hashBits)], uint32(len(value)+1)
			if (seen.a^a)|(seen.b^b)|(seen.c^c)|uint64(seen.size^size) != 0 {
				*seen = shortValue{a, b, c, size, t.keyOf(value)}
			}
			key, previous = seen.key, value
		case t.items.n == 0 || !bytes.Equal(value, previous):
			key, previous = t.keyOf(value), value
		}
		if t.keys[i] = key; t.items.n > limit {
			return false
		}
	}
	return true
}

// keysAs returns the keys as integers of the given size.
func (t *interner) keysAs(size int) *values {
	keys := &values{shape: &shape{itemSize: size, size: size}, n: len(t.keys), data: arrow.GetBytes(t.keys)}
	if size != 4 {
		keys.data = make([]byte, 0, size*keys.n+8)
		for _, key := range t.keys {
			keys.data = appendUint(keys.data, uint64(key), size)
		}
	}
	return keys
}

// estimate guesses how many values differ, and how many runs there are per value.
func (t *interner) estimate(v *values) (distinct, runs float64) {
	changes := 0
	seen := eachWindow(v.n, func(start, end int) {
		for i := max(1, start); i < end; i++ {
			if !bytes.Equal(v.at(i), v.at(i-1)) {
				changes++
			}
		}
	})
	runs = float64(changes+1) / float64(seen)
	// Sampling only where runs start keeps one frequent value, such as the empty
	// slot of a null, from passing for few values.
	n, sampled := min(v.n, distinctSample), 0.0
	t.reset(v.shape, n)
	for k := range n {
		if i := k * v.n / n; i == 0 || !bytes.Equal(v.at(i), v.at(i-1)) {
			t.keyOf(v.at(i))
			sampled++
		}
	}
	distinct = float64(t.items.n)
	if n < v.n && distinct > sampled/2 {
		// Among s draws from d values, about s*s/2d repeat an earlier one.
		distinct = sampled * sampled / (2 * (sampled - distinct))
	}
	return min(distinct, runs*float64(v.n)), runs
}

// tryDictionary returns a codec for keys into e.interner.items, if that takes
// clearly fewer bytes a value than cost.
func (e *encoder) tryDictionary(v *values, cost float64) chunkCodec {
	if v.n < leastForDictionary {
		return nil
	}
	t, n := &e.interner, float64(v.n)
	itemSize := float64(len(v.bytes(0, v.n))+4*len(v.offsets)) / n
	limit := min(v.n/2, maxDictionaryItems, int(maxDictionaryBytes/itemSize))
	distinct, runs := t.estimate(v)
	// Long runs of numbers are next to nothing already.
	enough := worthwhile*cost - 0.05
	if distinct > float64(limit) || min(math.Log2(distinct+1)/8, 5*runs)+distinct*itemSize/2/n > enough || !t.intern(v, nil, limit) {
		return nil
	}
	codec, keyCost := chooseFixedCodec(t.keysAs(4))
	if size := len(t.items.data) + 4*len(t.items.offsets); size > 2*maxDictionaryBytes || keyCost+float64(size)/2/n > enough {
		return nil
	}
	return codec
}

// storeDictionary returns fixed-width items as they are. Variable ones follow the
// bits of an offset, the position of the bytes, and the offsets. From 2.2 all
// that may be an LZ4 block, after its u32 size.
func (e *encoder) storeDictionary(items *values) (*enc21pb.Codec, []byte) {
	codec, stored := flatCodec(8*items.size), items.data
	if size := items.itemSize; items.kind == variable {
		stored = appendUint(appendUint(nil, uint64(8*size), size), uint64((items.n+3)*size), size)
		codec, stored = items.variableCodec(), append(items.appendOffsets(stored, 0, items.n, 0), items.data...)
	}
	if !e.modern() {
		return codec, stored
	}
	packed := make([]byte, 4+lz4.CompressBlockBound(len(stored)))
	le.PutUint32(packed, uint32(len(stored)))
	n, err := lz4.CompressBlock(stored, packed[4:], nil)
	if err != nil || n == 0 || 4+n >= len(stored) {
		return codec, stored
	}
	return compressedCodec(enc21pb.Compression_LZ4, codec), packed[:4+n]
}
