package writer

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

const (
	maxChunkValues = 4096
	// chunkTarget is the size that chunks aim at. Lance reads a whole chunk for any one value.
	chunkTarget = 4096
)

var errChunkTooLarge = fmt.Errorf("%w: one row nests too many values", errPageTooLarge)

// chunkCodec cuts a page's values into chunks, and encodes each.
type chunkCodec interface {
	// describe also returns the number of buffers in a chunk.
	describe() (codec *enc21pb.Codec, buffers int)
	// count returns how many values the chunk from start takes, if there are so
	// many: a power of two above 1.
	count(start int) int
	write(c *chunk, start, end int)
}

// chunk writes one chunk of a mini-block page at the end of data:
//
//	u16 number of levels
//	u16 size of the repetition levels, and of the definition levels, if present
//	the size of each value buffer: u16, or u32 in a wide chunk
//	those buffers
//
// The header and each buffer are padded to 8 bytes.
type chunk struct {
	data []byte
	wide bool
	// header is where the next size goes, and buffer where the current buffer starts.
	header, buffer int
	overflow       bool
}

func (c *chunk) begin(levels, levelBuffers, valueBuffers int) {
	if c.wide {
		valueBuffers *= 2
	}
	c.header = len(c.data)
	c.data = appendCopies(reserve(c.data, 64<<10), 0, (2*(1+levelBuffers+valueBuffers)+7)&^7)
	c.buffer = len(c.data)
	c.putSize(levels, false)
}

func (c *chunk) putSize(size int, wide bool) {
	if wide {
		le.PutUint32(c.data[c.header:], uint32(size))
		c.header += 4
		return
	}
	le.PutUint16(c.data[c.header:], uint16(size))
	c.header += 2
	c.overflow = c.overflow || size > math.MaxUint16
}

func (c *chunk) endBuffer(wide bool) {
	c.putSize(len(c.data)-c.buffer, wide)
	c.data = append(c.data, zeros[:-len(c.data)&7]...)
	c.buffer = len(c.data)
}

func (c *chunk) endValues() { c.endBuffer(c.wide) }

// appendWord describes a chunk of the given size: size/8-1 above four bits of
// log2(values). The last chunk has 0 in those.
func (c *chunk) appendWord(words []byte, size, log int) []byte {
	word := (size/8-1)<<4 | log
	if c.wide {
		return le.AppendUint32(words, uint32(word))
	}
	c.overflow = c.overflow || word > math.MaxUint16
	return le.AppendUint16(words, uint16(word))
}

// miniBlock lays p out as a word for each chunk, the chunks, the dictionary if
// there is one, and for lists an index of the rows in each chunk.
func (e *encoder) miniBlock(p *page, codec chunkCodec, dictionary *values) (encodedPage, error) {
	typical := min(p.n, codec.count(p.n/2)) * p.levels / p.n
	rep, def := e.chooseLevelCodec(p.rep, e.maxRep(), typical), e.chooseLevelCodec(p.def, p.maxDef, typical)
	described, valueBuffers := codec.describe()
	layout := &enc21pb.MiniBlock{
		Rep: rep.describe(), Def: def.describe(), Values: described, Layers: p.layers,
		ValueBuffers: uint64(valueBuffers), Items: uint64(p.n), WideChunks: e.modern(),
	}
	var levels []*levelCodec
	for _, l := range []*levelCodec{rep, def} {
		if l != nil {
			levels = append(levels, l)
		}
	}
	words, rowIndex, ok := e.writeChunks(p, codec, levels, valueBuffers)
	if !ok {
		return encodedPage{}, errChunkTooLarge
	}
	buffers := [][]byte{words, e.out}
	if dictionary != nil {
		var stored []byte
		layout.Dictionary, stored = e.storeDictionary(dictionary)
		layout.DictionarySize, buffers = uint64(dictionary.n), append(buffers, stored)
	}
	if rep != nil {
		layout.RepIndexDepth, buffers = 1, append(buffers, rowIndex)
	}
	return p.laidOut(&enc21pb.Layout{Kind: &enc21pb.Layout_MiniBlock{MiniBlock: layout}}, buffers...), nil
}

// writeChunks fills e.out. It fails if a chunk outgrows the fields for its sizes.
func (e *encoder) writeChunks(p *page, codec chunkCodec, levels []*levelCodec, valueBuffers int) (words, rowIndex []byte, ok bool) {
	c := &chunk{data: e.out[:0], wide: e.modern()}
	for start, level := 0, 0; start < p.n && !c.overflow; {
		n := codec.count(start)
		end, levelEnd, log := p.n, p.levels, 0
		if start+n < p.n {
			end, levelEnd, log = start+n, p.skipSlots(level, n), bits.Len(uint(n))-1
		}
		at := len(c.data)
		c.begin(min(1, len(levels))*(levelEnd-level), len(levels), valueBuffers)
		for _, l := range levels {
			c.data = l.appendTo(c.data, level, levelEnd)
			c.endBuffer(false)
		}
		codec.write(c, start, end)
		words = c.appendWord(words, len(c.data)-at, log)
		if len(p.rep) > 0 {
			rowIndex = appendRowCounts(rowIndex, p.rep, level, levelEnd, e.maxRep())
		}
		start, level = end, levelEnd
	}
	e.out = c.data
	return words, rowIndex, !c.overflow
}

// skipSlots returns the level that follows n slots from the given level on.
func (p *page) skipSlots(level, n int) int {
	if p.levels == p.n {
		return level + n
	}
	for ; n > 0; level++ {
		if p.hasSlot(level) {
			n--
		}
	}
	return level
}

// appendRowCounts adds two u64 for a chunk: the rows that end in it, and the
// levels left over after those.
func appendRowCounts(dst []byte, rep []uint16, start, end int, maxRep uint16) []byte {
	ended, lastEnd := 0, start
	for i := start + 1; i <= end; i++ {
		if i == len(rep) || rep[i] == maxRep {
			ended, lastEnd = ended+1, i
		}
	}
	return le.AppendUint64(le.AppendUint64(dst, uint64(ended)), uint64(end-lastEnd))
}

// flatChunks stores fixed-width values as they are. A vector with null items has
// a bitmap of them first.
type flatChunks struct{ *values }

func (f flatChunks) describe() (*enc21pb.Codec, int) {
	codec, buffers := flatCodec(f.itemBits()), 1
	for depth := len(f.dims) - 1; depth >= 0; depth-- {
		list := &enc21pb.FixedList{Size: uint64(f.dims[depth]), Items: codec, HasValidity: len(f.itemNulls[depth]) > 0}
		if codec = (&enc21pb.Codec{Kind: &enc21pb.Codec_FixedList{FixedList: list}}); list.HasValidity {
			buffers++
		}
	}
	return codec, buffers
}

func (s *shape) itemBits() int {
	if s.kind == booleans {
		return 1
	}
	return 8 * s.itemSize
}

func (f flatChunks) count(int) int {
	fit := (2*chunkTarget - 8) * 8 / (f.size / f.itemSize * f.itemBits())
	return 1 << (bits.Len(uint(min(max(fit, 2), maxChunkValues))) - 1)
}

func (f flatChunks) write(c *chunk, start, end int) {
	for depth := range f.dims {
		if flags := f.nullItems(depth, start, end); flags != nil {
			c.data = appendBits(c.data, flags, 1)
			c.endValues()
		}
	}
	c.data = f.appendFlat(c.data, start, end)
	c.endValues()
}

func (v *values) appendFlat(dst []byte, start, end int) []byte {
	if v.kind == booleans {
		return appendBits(dst, v.bytes(start, end), 0)
	}
	return append(dst, v.bytes(start, end)...)
}

// variableChunks stores n+1 offsets, counted from the first of them, and the bytes.
type variableChunks struct {
	*values
	codec *enc21pb.Codec
}

func (v variableChunks) describe() (*enc21pb.Codec, int) { return v.codec, 1 }

func (v variableChunks) count(start int) int {
	n := 2
	for ; n < maxChunkValues && start+n < v.n; n *= 2 {
		if end := min(v.n, start+2*n); len(v.bytes(start, end))+(end-start)*v.itemSize > chunkTarget {
			break
		}
	}
	return n
}

func (v variableChunks) write(c *chunk, start, end int) {
	c.data = v.appendOffsets(c.data, start, end, (end-start+1)*v.itemSize)
	c.data = append(c.data, v.bytes(start, end)...)
	// Lance wants the size to be a multiple of an offset's.
	c.data = append(c.data, zeros[:-len(c.data)&(v.itemSize-1)]...)
	c.endValues()
}

// appendOffsets adds the bounds of a range of values, shifted to begin at first.
func (v *values) appendOffsets(dst []byte, start, end, first int) []byte {
	offsets := v.offsets[start : end+1]
	shift := uint32(first) - offsets[0]
	dst, added := extend(dst, len(offsets)*v.itemSize)
	if v.itemSize == 4 {
		narrow := arrow.GetData[uint32](added)[:len(offsets)]
		for i, offset := range offsets {
			narrow[i] = offset + shift
		}
		return dst
	}
	for i, offset := range offsets {
		le.PutUint64(added[8*i:], uint64(offset+shift))
	}
	return dst
}

func (s *shape) variableCodec() *enc21pb.Codec {
	return &enc21pb.Codec{Kind: &enc21pb.Codec_Variable{Variable: &enc21pb.Variable{Offsets: flatCodec(8 * s.itemSize)}}}
}
