package writer

import (
	"math/bits"
	"slices"

	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// fullZip lays p out value by value, so that a reader can fetch any one alone:
//
//	the levels, as rep<<defBits | def in 0, 1, 2 or 4 bytes
//	a fixed-width value: a bitmap for each depth with null items, then the bytes
//	a variable value that is not null: its length, then the bytes
//
// Unless all rows have one size, a second buffer holds their bounds. v has the
// page's values, perhaps compressed, and codec describes them.
func (e *encoder) fullZip(p *page, v *values, codec *enc21pb.Codec) encodedPage {
	repBits, defBits := bits.Len16(e.maxRep()), bits.Len16(p.maxDef)
	layout := &enc21pb.FullZip{
		RepBits: uint32(repBits), DefBits: uint32(defBits), Items: uint32(p.levels),
		VisibleItems: uint32(p.n), Values: codec, Layers: p.layers,
	}
	described := &enc21pb.Layout{Kind: &enc21pb.Layout_FullZip{FullZip: layout}}
	if v.kind == variable {
		layout.Width = &enc21pb.FullZip_LengthBits{LengthBits: uint32(8 * v.itemSize)}
	} else {
		size := len(v.appendZipped(nil, 0))
		layout.Width = &enc21pb.FullZip_ValueBits{ValueBits: uint32(8 * size)}
		if repBits+defBits == 0 && size == v.size {
			return p.laidOut(described, v.data)
		}
	}
	bounds := e.zip(p, v, defBits, bytesFor(repBits+defBits))
	if v.kind != variable && repBits == 0 {
		return p.laidOut(described, e.out)
	}
	var index []byte
	for _, bound := range bounds {
		index = appendUint(index, uint64(bound), bytesFor(bits.Len(uint(len(e.out)|1))))
	}
	return p.laidOut(described, e.out, index)
}

// zip fills e.out, and returns the bounds of the rows in it.
func (e *encoder) zip(p *page, v *values, defBits, controlSize int) (bounds []int) {
	out := reserve(e.out[:0], len(v.bytes(0, v.n))+p.levels*(controlSize+8))
	for level, slot := 0, 0; level < p.levels; level++ {
		rep, def := uint16(0), p.defAt(level)
		if len(p.rep) > 0 {
			rep = p.rep[level]
		}
		if rep == e.maxRep() {
			bounds = append(bounds, len(out))
		}
		out = appendUint(out, uint64(rep)<<defBits|uint64(def), controlSize)
		if !p.hasSlot(level) {
			continue
		}
		if v.kind != variable || def == 0 {
			out = v.appendZipped(out, slot)
		}
		slot++
	}
	e.out = out
	return append(bounds, len(out))
}

func (v *values) appendZipped(dst []byte, i int) []byte {
	if v.kind == variable {
		dst = appendUint(dst, uint64(len(v.at(i))), v.itemSize)
	}
	for depth := range v.dims {
		dst = appendBits(dst, v.nullItems(depth, i, i+1), 1)
	}
	return append(dst, v.at(i)...)
}

// bytesFor rounds a number of bits up to 0, 1, 2, 4 or 8 bytes.
func bytesFor(width int) int {
	sizes := []int{0, 1, 2, 4, 8}
	i, _ := slices.BinarySearch(sizes, (width+7)/8)
	return sizes[i]
}

func appendUint(dst []byte, value uint64, size int) []byte {
	return le.AppendUint64(dst, value)[:len(dst)+size]
}
