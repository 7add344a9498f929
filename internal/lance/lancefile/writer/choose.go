package writer

import (
	"bytes"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

const (
	// Values of this size, on average, are stored one by one instead of in chunks.
	wideValue = 256
	// longestInChunk lets two values share a chunk even if compression doubles them.
	longestInChunk = 4096
	// longestConstant is the most that Lance stores inside a page's description.
	longestConstant = 32
)

// errPageTooLarge asks for the rows to be spread over more pages.
var errPageTooLarge = errors.New("the values do not fit in a page")

// encodedPage is valid until the next page is encoded.
type encodedPage struct {
	encoding proto.Message
	buffers  [][]byte
	rows     int
}

// scratch is the memory that encoding needs for one page at a time.
type scratch struct {
	out        []byte
	compressed values
	interner   interner
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// encoder chooses and applies the encoding of one page.
type encoder struct {
	*column
	*scratch
	version       lancefile.Version
	longConstants bool
}

// modern reports whether the encodings that 2.2 added may be used.
func (e *encoder) modern() bool { return e.version == lancefile.V22 }

func (e *encoder) encode(p page) (encodedPage, error) {
	switch {
	case p.members != nil:
		return e.encodePacked(&p)
	case e.version == lancefile.V20:
		return e.encodeV20(&p)
	case p.allNull():
		return e.withoutValues(&p), nil
	case p.keys != nil:
		keys, err := e.arrowKeys(&p)
		if err != nil {
			return encodedPage{}, err
		}
		codec, _ := chooseFixedCodec(keys)
		return e.miniBlock(&p, codec, &e.interner.items)
	case e.modern() && p.isConstant(e.longConstants):
		return p.constant(), nil
	case p.kind == variable:
		return e.encodeVariable(&p)
	}
	return e.encodeFixed(&p)
}

func (e *encoder) encodeFixed(p *page) (encodedPage, error) {
	flat, _ := flatChunks{&p.values}.describe()
	if p.kind == fixed && p.size >= wideValue {
		return e.fullZip(p, &p.values, flat), nil
	}
	codec, cost := chooseFixedCodec(&p.values)
	var dictionary *values
	if p.dims == nil && (p.size == 16 || p.size == 8 && e.modern()) {
		if keys := e.tryDictionary(&p.values, cost); keys != nil {
			codec, dictionary = keys, &e.interner.items
		}
	}
	encoded, err := e.miniBlock(p, e.compression.chunks(codec), dictionary)
	switch {
	case err == nil || p.rows > 1 || p.kind == booleans && p.dims != nil:
		return encoded, err
	case p.kind == booleans:
		flat = flatCodec(8)
	}
	return e.fullZip(p, &p.values, flat), nil
}

func (e *encoder) encodeVariable(p *page) (encodedPage, error) {
	average := len(p.bytes(0, p.n)) / p.n
	// Text shrinks by about half without a dictionary.
	if keys := e.tryDictionary(&p.values, float64(p.itemSize+average/2)); keys != nil {
		if encoded, err := e.miniBlock(p, keys, &e.interner.items); err == nil || p.rows > 1 {
			return encoded, err
		}
	}
	longest := p.longest()
	v, codec := &p.values, p.variableCodec()
	if !e.compression.chosen {
		v, codec = e.compress(v, longest)
	}
	if average < wideValue && longest <= longestInChunk {
		if encoded, err := e.miniBlock(p, e.compression.chunks(variableChunks{v, codec}), nil); err == nil || p.rows > 1 {
			return encoded, err
		}
	}
	if e.compression.scheme != enc21pb.Compression_NONE {
		v, codec = e.compression.each(&e.compressed, v), compressedCodec(e.compression.scheme, codec)
	}
	return e.fullZip(p, v, codec), nil
}

func (v *values) longest() int {
	var longest uint32
	previous := v.offsets[0]
	for _, offset := range v.offsets {
		longest, previous = max(longest, offset-previous), offset
	}
	return int(longest)
}

// laidOut completes a page of version 2.1 or 2.2.
func (p *page) laidOut(layout *enc21pb.Layout, buffers ...[]byte) encodedPage {
	return encodedPage{layout, buffers, p.rows}
}

// withoutValues lays out a page of nulls and empty lists: the levels alone, or
// nothing where they could say only one thing.
func (e *encoder) withoutValues(p *page) encodedPage {
	constant := &enc21pb.Constant{Layers: p.layers}
	layout := &enc21pb.Layout{Kind: &enc21pb.Layout_Constant{Constant: constant}}
	if len(p.layers) == 1 {
		return p.laidOut(layout)
	}
	store := func(levels []uint16) ([]byte, *enc21pb.Codec, uint64) {
		if !e.modern() || len(levels) == 0 {
			return arrow.GetBytes(levels), nil, 0
		}
		c := &levelCodec{levels: levels, runs: true}
		return c.appendTo(nil, 0, len(levels)), c.describe(), uint64(len(levels))
	}
	var rep, def []byte
	rep, constant.Rep, constant.RepCount = store(p.rep)
	def, constant.Def, constant.DefCount = store(p.def)
	return p.laidOut(layout, rep, def)
}

// isConstant reports whether p repeats one scalar, with no levels.
func (p *page) isConstant(long bool) bool {
	first, all := p.at(0), p.bytes(0, p.n)
	return len(p.rep)+len(p.def)+len(p.dims) == 0 && (len(first) <= longestConstant || long && p.kind == variable) &&
		len(all) == p.n*len(first) && bytes.HasPrefix(all, all[len(first):]) &&
		(p.kind != variable || p.longest() == len(first))
}

// constant puts a fixed-width value in the description. A variable one goes in a
// buffer, as an Arrow array: the number of its buffers, their sizes, and them.
func (p *page) constant() encodedPage {
	constant := &enc21pb.Constant{Layers: p.layers}
	layout := &enc21pb.Layout{Kind: &enc21pb.Layout_Constant{Constant: constant}}
	if p.kind != variable {
		constant.Value = p.at(0)
		return p.laidOut(layout)
	}
	header := arrow.GetBytes([]uint32{2, uint32(2 * p.itemSize), uint32(len(p.at(0)))})
	return p.laidOut(layout, append(p.appendOffsets(header, 0, 1, 0), p.at(0)...))
}
