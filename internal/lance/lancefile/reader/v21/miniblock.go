package v21

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// miniBlock is a page of small values, cut into chunks of a few kilobytes that
// decode on their own. Its buffers are:
//
//	chunk words       per chunk a u16, or a u32 if wide: log2 of its values in the
//	                  low 4 bits, and above them its size/8 - 1. The last chunk
//	                  takes the values that are left.
//	chunks
//	dictionary        if there is one; the chunks then hold indices into it
//	repetition index  with lists: per chunk, u64 rows that end in it, and u64
//	                  entries after the last of those
type miniBlock struct {
	source           *fetch.Source
	layers           layers
	rep, def, values codec.Chunk
	// sizeBytes is the width of a chunk word, and of a value buffer's size.
	sizeBytes  int
	chunks     []chunk
	dictionary *collect.Builder
}

const dictionaryBuffer = 2

type chunk struct {
	fetch.Span
	values int
	// rows are those with an entry in the chunk. With lists, neighbours may share one.
	rows lancefile.Range
}

func (l loader) miniBlock(ctx context.Context, m *enc21pb.MiniBlock) (page, error) {
	p, err := newMiniBlock(l.source, m)
	if err != nil {
		return nil, err
	}
	needed := dictionaryBuffer
	if m.Dictionary != nil {
		needed++
	}
	if p.layers.rowRep() > 0 {
		needed++
	}
	if err := l.needBuffers(needed); err != nil {
		return nil, err
	}
	buffers, err := l.fetch(ctx, append(l.Buffers[:1:1], l.Buffers[dictionaryBuffer:needed]...)...)
	if err == nil {
		err = p.locateChunks(buffers[0], l.Buffers[1], m.Items)
	}
	if err == nil && p.layers.rowRep() > 0 {
		err = p.locateRows(buffers[len(buffers)-1], int(m.RepIndexDepth)+1)
	}
	if err == nil && p.chunks[len(p.chunks)-1].rows.End != l.Rows.Len() {
		err = fmt.Errorf("the chunks do not hold the page's %d rows", l.Rows.Len())
	}
	if err == nil && m.Dictionary != nil {
		p.dictionary = l.lasting()
		err = decodeDictionary(p.dictionary, m, buffers[1])
	}
	return p, err
}

func newMiniBlock(source *fetch.Source, m *enc21pb.MiniBlock) (*miniBlock, error) {
	p := &miniBlock{source: source, sizeBytes: 2}
	if m.GetWideChunks() {
		p.sizeBytes = 4
	}
	var errs [4]error
	p.layers, errs[0] = parseLayers(m.GetLayers())
	p.rep, errs[1] = levelCodec(m.GetRep())
	p.def, errs[2] = levelCodec(m.GetDef())
	p.values, errs[3] = codec.NewChunk(m.GetValues())
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if m.ValueBuffers != uint64(p.values.Buffers()) {
		return nil, fmt.Errorf("chunks have %d value buffers, and their codec takes %d", m.ValueBuffers, p.values.Buffers())
	}
	return p, nil
}

func (p *miniBlock) locateChunks(words []byte, data fetch.Span, values uint64) (err error) {
	p.chunks = make([]chunk, len(words)/p.sizeBytes)
	if len(p.chunks) == 0 || values > collect.MaxCount {
		return fmt.Errorf("%d chunks cannot hold %d values", len(p.chunks), values)
	}
	var offset, first int64
	for i := range p.chunks {
		word := int64(codec.Uint(words[i*p.sizeBytes:][:p.sizeBytes]))
		size, n := (word>>4+1)*8, int64(1)<<(word&15)
		if i == len(p.chunks)-1 {
			n = int64(values) - first
		}
		if n < 0 {
			return fmt.Errorf("the chunks hold more than the page's %d values", values)
		}
		p.chunks[i] = chunk{values: int(n), rows: lancefile.Range{Start: first, End: first + n}}
		if p.chunks[i].Span, err = data.Slice(offset, offset+size); err != nil {
			return err
		}
		offset, first = offset+size, first+n
	}
	return nil
}

func (p *miniBlock) locateRows(index []byte, stride int) error {
	words := collect.View[uint64](index)
	if stride < 2 || len(words)/stride != len(p.chunks) {
		return errors.New("the repetition index does not fit the chunks")
	}
	var ended int64
	for i := range p.chunks {
		ending, unfinished := words[i*stride], min(1, words[i*stride+1])
		if ending > uint64(collect.MaxCount-ended) || ending+unfinished == 0 {
			return errors.New("the repetition index is corrupt")
		}
		p.chunks[i].rows = lancefile.Range{Start: ended, End: ended + int64(ending+unfinished)}
		ended += int64(ending)
	}
	return nil
}

func decodeDictionary(out *collect.Builder, m *enc21pb.MiniBlock, data []byte) error {
	c, err := codec.NewBlock(m.Dictionary)
	if err != nil {
		return err
	}
	n := int(min(m.DictionarySize, collect.MaxCount))
	if n > 0 {
		err = c.Decode(out, codec.Run{Buffers: [][]byte{data}, Len: n, Picks: []lancefile.Range{{End: int64(n)}}})
	}
	if err == nil {
		out.CheckLen(n)
	}
	return err
}

func (p *miniBlock) size() int {
	const chunkBytes, codecBytes = 40, 4 << 10
	size := codecBytes + chunkBytes*len(p.chunks)
	if p.dictionary != nil {
		size += p.dictionary.Arena().Used()
	}
	return size
}

func (p *miniBlock) read(ctx context.Context, ranges []lancefile.Range, t *target) error {
	d, err := newChunkDecoder(p, t)
	if err != nil {
		return err
	}
	defer d.free()
	chunks, spans := p.touched(ranges)
	return p.source.Each(ctx, spans, func(i int, data []byte) (err error) {
		ranges, err = d.decode(&p.chunks[chunks[i]], data, ranges)
		return err
	})
}

// touched returns the chunks that hold any part of the rows.
func (p *miniBlock) touched(ranges []lancefile.Range) (chunks []int, spans []fetch.Span) {
	next := 0
	for _, r := range ranges {
		if rest := p.chunks[next:]; len(rest) > 0 && rest[0].rows.End <= r.Start {
			next += sort.Search(len(rest), func(i int) bool { return rest[i].rows.End > r.Start })
		}
		for ; next < len(p.chunks) && p.chunks[next].rows.Start < r.End; next++ {
			chunks, spans = append(chunks, next), append(spans, p.chunks[next].Span)
		}
	}
	return chunks, spans
}
