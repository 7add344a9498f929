package writer

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// maxAutomaticItems is the most strings for which a 2.0 page gets a dictionary.
const maxAutomaticItems = 254

// arrays builds a page of version 2.0: a tree of encodings whose leaves each name
// one buffer. Its definition levels only say whether a value is null.
type arrays struct{ buffers [][]byte }

func (e *encoder) encodeV20(p *page) (encodedPage, error) {
	var a arrays
	var root *enc20pb.Array
	switch {
	case p.kind == structs:
		root = &enc20pb.Array{Kind: &enc20pb.Array_Struct{Struct: &enc20pb.Marker{}}}
	case p.kind == listLengths:
		lengths := arrow.GetData[uint64](p.data)
		ends, total := a.ends(p.n, p.nullFlags(), func(i int) uint64 { return lengths[i] })
		root = &enc20pb.Array{Kind: &enc20pb.Array_List{List: &enc20pb.List{Ends: ends, NullAdjustment: total + 1, ItemCount: total}}}
	case p.keys != nil:
		keys, err := e.arrowKeys(p)
		if err != nil {
			return encodedPage{}, err
		}
		var itemNulls []byte
		if p.hasNulls() {
			itemNulls = appendLazily(itemNulls, e.interner.items.n-1, 1, 1)
		}
		root = a.dictionary(keys, &e.interner.items, itemNulls)
	case p.kind == nulls || p.kind != variable && p.allNull():
		root = nullable(&enc20pb.Nullable{Nulls: &enc20pb.Nullable_All{All: &enc20pb.Marker{}}})
	case e.hasFewStrings(p):
		// Here key 0 is null, and the items count from 1.
		keys := e.interner.keysAs(1)
		for i := range keys.data {
			if keys.data[i]++; p.defAt(i) != 0 {
				keys.data[i] = 0
			}
		}
		root = a.dictionary(keys, &e.interner.items, nil)
	default:
		root = a.values(&p.values, p.nullFlags())
		if data := root.GetBinary().GetData().GetFlat(); data != nil && e.compression.scheme == enc21pb.Compression_ZSTD {
			data.Compression = &enc20pb.Compression{Scheme: "zstd"}
			a.buffers[data.Buffer.Index] = e.compression.appendTo(nil, a.buffers[data.Buffer.Index])
		}
	}
	return encodedPage{root, a.buffers, p.n}, nil
}

// hasFewStrings reports whether p has been interned, to keys of one byte.
func (e *encoder) hasFewStrings(p *page) bool {
	return p.text && p.itemSize == 4 && p.n >= leastForDictionary &&
		e.interner.intern(&p.values, p.def, maxAutomaticItems) && e.interner.items.n > 0
}

func (p *page) hasNulls() bool {
	return slices.ContainsFunc(p.def, func(level uint16) bool { return level != 0 })
}

// nullFlags returns a byte for each value, 1 if it is null, or nothing if none is.
func (p *page) nullFlags() []byte {
	flags := make([]byte, len(p.def))
	for i, level := range p.def {
		flags[i] = byte(min(level, 1))
	}
	return flags
}

func (a *arrays) flat(bits int, data []byte) *enc20pb.Array {
	a.buffers = append(a.buffers, data)
	return &enc20pb.Array{Kind: &enc20pb.Array_Flat{
		Flat: &enc20pb.Flat{Bits: uint64(bits), Buffer: &enc20pb.BufferRef{Index: uint32(len(a.buffers) - 1)}},
	}}
}

func nullable(n *enc20pb.Nullable) *enc20pb.Array {
	return &enc20pb.Array{Kind: &enc20pb.Array_Nullable{Nullable: n}}
}

func (a *arrays) masked(nulls []byte, inner *enc20pb.Array) *enc20pb.Array {
	if len(nulls) == 0 {
		return nullable(&enc20pb.Nullable{Nulls: &enc20pb.Nullable_None{None: &enc20pb.Nullable_Dense{Values: inner}}})
	}
	validity := a.flat(1, appendBits(nil, nulls, 1))
	return nullable(&enc20pb.Nullable{Nulls: &enc20pb.Nullable_Some{Some: &enc20pb.Nullable_Masked{Validity: validity, Values: inner}}})
}

// ends stores where each list or string ends, as a u64. A null has the total
// length plus one added to that.
func (a *arrays) ends(n int, nulls []byte, length func(i int) uint64) (_ *enc20pb.Array, total uint64) {
	ends := make([]uint64, n)
	for i := range ends {
		total += length(i)
		ends[i] = total
	}
	for i, null := range nulls {
		ends[i] += uint64(null) * (total + 1)
	}
	return a.masked(nil, a.flat(64, arrow.GetBytes(ends))), total
}

func (a *arrays) values(v *values, nulls []byte) *enc20pb.Array {
	data := v.bytes(0, v.n)
	switch v.kind {
	case variable:
		ends, total := a.ends(v.n, nulls, func(i int) uint64 { return uint64(len(v.at(i))) })
		return &enc20pb.Array{Kind: &enc20pb.Array_Binary{Binary: &enc20pb.Binary{Ends: ends, Data: a.flat(8, data), NullAdjustment: total + 1}}}
	case booleans:
		data = v.appendFlat(nil, 0, v.n)
	}
	array := a.flat(v.itemBits(), data)
	for depth, size := range slices.Backward(v.dims) {
		list := &enc20pb.FixedList{Size: uint32(size), Items: a.masked(v.itemNulls[depth], array)}
		array = &enc20pb.Array{Kind: &enc20pb.Array_FixedList{FixedList: list}}
	}
	return a.masked(nulls, array)
}

func (a *arrays) dictionary(keys, items *values, itemNulls []byte) *enc20pb.Array {
	return &enc20pb.Array{Kind: &enc20pb.Array_Dictionary{
		Dictionary: &enc20pb.Dictionary{Indices: a.values(keys, nil), Items: a.values(items, itemNulls), ItemCount: uint32(items.n)},
	}}
}
