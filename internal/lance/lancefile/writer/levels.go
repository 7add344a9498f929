package writer

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fastlanes"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// nesting says what the definition levels of a page mean.
type nesting struct {
	layers []enc21pb.Layer
	// Levels up to maxSlotDef have a slot among the values.
	maxDef, maxSlotDef uint16
}

// usedLevels reports which definition levels a page must declare.
func usedLevels(path []step, def []uint16) (used [256]bool) { // twice schema.MaxDepth fits
	for _, level := range def {
		used[uint8(level)] = true
	}
	// Lance miscounts the structs above a list unless every page declares that they
	// may be null, and gives each list below them a level.
	belowStruct := false
	for _, s := range path {
		if s.list && belowStruct && !used[s.null] {
			used[s.null+1] = true
		} else if !s.list && s.rep > 0 && s.field.Nullable {
			used[s.null], belowStruct = true, true
		}
	}
	return used
}

// compactLevels renumbers the definition levels so that none goes unused.
func (p *page) compactLevels(path []step) {
	used := usedLevels(path, p.def)
	var n nesting
	var renumbered [256]uint16
	changed := false
	take := func(level uint16) bool {
		if used[level] {
			n.maxDef++
			renumbered[level], changed = n.maxDef, changed || n.maxDef != level
		}
		return used[level]
	}
	for _, s := range slices.Backward(path) {
		null := take(s.null)
		n.layers = append(n.layers, layerOf(s.list, null, s.list && take(s.null+1)))
		if s.rep == 0 {
			n.maxSlotDef = n.maxDef
		}
	}
	if changed {
		for i, level := range p.def {
			p.def[i] = renumbered[uint8(level)]
		}
	}
	if p.nesting = n; n.maxDef > 0 {
		p.def = appendCopies(p.def, 0, p.levels-len(p.def))
	}
}

func layerOf(list, null, empty bool) enc21pb.Layer {
	switch {
	case null && empty:
		return enc21pb.Layer_LIST_OR_NULL_OR_EMPTY
	case empty:
		return enc21pb.Layer_LIST_OR_EMPTY
	case list && null:
		return enc21pb.Layer_LIST_OR_NULL
	case list:
		return enc21pb.Layer_LIST
	case null:
		return enc21pb.Layer_ITEM_OR_NULL
	}
	return enc21pb.Layer_ITEM
}

// levelCodec stores levels as runs, or else bit-packed.
type levelCodec struct {
	levels []uint16
	runs   bool
	width  int
}

// chooseLevelCodec picks the smaller form for chunks of about the given length.
// It returns nil if there are no levels.
func (e *encoder) chooseLevelCodec(levels []uint16, highest uint16, chunk int) *levelCodec {
	if len(levels) == 0 {
		return nil
	}
	c := &levelCodec{levels: levels, width: bits.Len16(highest)}
	packed := chunk/fastlanes.BlockLen*fastlanes.PackedSize(c.width) + min(2*(chunk%fastlanes.BlockLen), fastlanes.PackedSize(c.width))
	c.runs = e.modern() && 11+3*surveyWords(levels).runs*float64(chunk) < float64(packed)
	return c
}

func (c *levelCodec) describe() *enc21pb.Codec {
	switch {
	case c == nil:
		return nil
	case c.runs:
		return runLengthCodec(16)
	}
	return &enc21pb.Codec{Kind: &enc21pb.Codec_OutOfLinePacking{
		OutOfLinePacking: &enc21pb.OutOfLinePacking{Bits: 16, Packed: flatCodec(c.width)},
	}}
}

// appendTo encodes a range of the levels. Runs are the u64 size of their values,
// the values, and a byte of length each. Packed levels are whole blocks, but the
// last stays raw if packing would not shrink it.
func (c *levelCodec) appendTo(dst []byte, start, end int) []byte {
	levels := c.levels[start:end]
	if c.runs {
		at := len(dst)
		dst, lengths := appendRuns(append(dst, zeros[:8]...), make([]byte, 0, 1024), levels)
		le.PutUint64(dst[at:], uint64(2*len(lengths)))
		return append(dst, lengths...)
	}
	for 2*len(levels) > fastlanes.PackedSize(c.width) {
		n := min(len(levels), fastlanes.BlockLen)
		dst, levels = appendBlock(dst, levels[:n], c.width), levels[n:]
	}
	return append(dst, arrow.GetBytes(levels)...)
}
