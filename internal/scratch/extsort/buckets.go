package extsort

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/short"
)

const (
	samplesPerBucket = 8
	touchChunks      = 128
	leastChunkBytes  = 2 << 10
)

// buckets partitions entries by key as they arrive, so that each bucket makes a window.
// The splitters come from the first entries. Later ones that differ only make uneven buckets.
type buckets struct {
	// arena is handed out in chunks. They hold pairs, or the records of wide keys.
	arena      arena
	chunkBytes int
	list       []bucket
	splitters  splitters
	// A wide key's word is taken after prefix, which the whole sample shares.
	prefix []byte
	// strays says that some key does not start with prefix.
	strays bool
	// The word and the bucket of each entry that is being added.
	words  [windowRows]uint64
	chosen [windowRows]uint16
}

type bucket struct {
	// The last chunk is free from at to end.
	at, end uint32
	count   uint32
	start   uint32
	full    []chunk
}

type chunk struct{ start, end uint32 }

// reset makes empty buckets for about rows entries of size bytes. sample has the first of them, from start on.
func (b *buckets) reset(sample *sortkey.Entries, start, rows, size, memory int) {
	b.prefix, b.strays = b.prefix[:0], false
	n := 1 << min(bits.Len(uint(rows/windowRows*3/4)), maxBucketBits)
	step := max((sample.Len()-start)/(n*samplesPerBucket), 1)
	if sample.Wide {
		shared := sample.Bytes(start)
		for i := start; i < sample.Len(); i += step {
			shared = commonPrefix(shared, sample.Bytes(i))
		}
		b.prefix = append(b.prefix, shared...)
	}
	var words []pair
	for i := start; i < sample.Len(); i += step {
		if sample.Wide {
			words = append(words, pair{key: wordAt(sample.Bytes(i), len(b.prefix))})
		} else {
			words = append(words, pair{key: sample.Words[i]})
		}
	}
	if _, _, sorted := survey(words); sorted {
		n = 1 // the later entries would all go to the last
	}
	b.splitters.reset(sortPairs(words, make([]pair, len(words))), n)
	b.list = slices.Grow(b.list[:0], n)[:n]
	for i := range b.list {
		b.list[i] = bucket{full: b.list[i].full[:0]}
	}
	b.arena, b.chunkBytes = b.arena[:0], min(max(leastChunkBytes, 24*size), memory/16/n)&^(pairBytes-1)
}

// largest returns the most entries that a bucket has.
func (b *buckets) largest() (count int) {
	for i := range b.list {
		count = max(count, int(b.list[i].count))
	}
	return count
}

// grow gives a bucket room for size more bytes.
func (b *buckets) grow(to *bucket, size int) {
	if int(to.end) != len(b.arena) {
		if to.at > to.start {
			to.full = append(to.full, chunk{to.start, to.at})
		}
		to.start, to.at = uint32(len(b.arena)), uint32(len(b.arena))
	}
	// Clearing brings the chunk into the cache far sooner than scattered writes would.
	clear(extend((*[]byte)(&b.arena), max(size, b.chunkBytes)))
	to.end = uint32(len(b.arena))
}

func (b *buckets) addWords(words, ids []uint64) {
	chosen := b.chosen[:len(words)]
	descend(&b.splitters, chosen, words, 1)
	list, pairs := b.list, arrow.GetData[uint64](b.arena)
	ids = ids[:len(words)]
	for i, number := range chosen {
		to := &list[number]
		if to.at == to.end {
			b.grow(to, pairBytes)
			pairs = arrow.GetData[uint64](b.arena)
		}
		at := int(to.at / 8)
		pairs[at+1], pairs[at] = ids[i], words[i]
		to.at, to.count = to.at+pairBytes, to.count+1
	}
}

func (b *buckets) addWide(src *sortkey.Entries, start, end int) {
	words, chosen, prefix := b.words[:end-start], b.chosen[:end-start], b.prefix
	for i := range words {
		switch key := src.Bytes(start + i); {
		case len(prefix) == 0 || bytes.HasPrefix(key, prefix):
			words[i] = wordAt(key, len(prefix))
		case bytes.Compare(key, prefix) < 0:
			words[i], b.strays = 0, true
		default:
			words[i], b.strays = math.MaxUint64, true
		}
	}
	descend(&b.splitters, chosen, words, 1)
	list, ids := b.list, src.IDs[start:][:len(chosen)]
	for i, number := range chosen {
		to, key := &list[number], src.Bytes(start+i)
		if room := headerBytes + max(len(key)+8, short.Bytes); int(to.end-to.at) < room {
			b.grow(to, room)
		}
		b.arena.put(int(to.at), key, ids[i])
		to.at, to.count = to.at+uint32(headerBytes+len(key)), to.count+1
	}
}

// sortInto makes a window of a bucket.
func (b *buckets) sortInto(w *window, number int) {
	from := &b.list[number]
	w.arena, w.pairs = b.arena, withRoom(w.pairs, int(from.count))
	for chunks := range slices.Chunk(append(from.full, chunk{from.start, from.at}), touchChunks) {
		b.arena.touch(chunks)
		for _, c := range chunks {
			if w.wide {
				w.pairs = b.arena.appendPairs(w.pairs, int(c.start), int(c.end))
			} else {
				w.pairs = append(w.pairs, unsafe.Slice((*pair)(unsafe.Pointer(unsafe.SliceData(b.arena[c.start:]))), (c.end-c.start)/pairBytes)...)
			}
		}
	}
	if b.strays {
		w.sort(0)
	} else {
		w.sort(len(b.prefix))
	}
}

// touch brings the starts of chunks into the cache. These loads do not wait for each other,
// as those of the records would. The result only keeps them alive.
//
//go:noinline
func (a arena) touch(chunks []chunk) (sum byte) {
	for _, c := range chunks {
		for at := c.start; at < min(c.end, c.start+leastChunkBytes); at += 64 {
			sum += a[at]
		}
	}
	return sum
}
