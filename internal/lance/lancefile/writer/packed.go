package writer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// packedShape returns that of a struct whose members share a column: each value is
// its members end to end, and one of variable width starts with its length.
func packedShape(t *arrow.StructType, version lancefile.Version) (*shape, error) {
	sh := &shape{kind: fixed}
	for _, f := range t.Fields() {
		member := &shape{kind: structs}
		if _, isNested := storage(f.Type).(arrow.NestedType); !isNested || f.Type.ID() == arrow.FIXED_SIZE_LIST {
			var err error
			if member, err = shapeOf(&schema.Field{Type: f.Type}); err != nil {
				return nil, err
			}
		}
		isFlat := member.kind == fixed && member.dims == nil
		switch {
		case member.keys != nil || member.kind != fixed && member.kind != variable:
			return nil, fmt.Errorf("a packed struct cannot have a member of type %s", f.Type)
		case isFlat, version == lancefile.V20 && member.kind == fixed:
		case version != lancefile.V22:
			return nil, fmt.Errorf("in file version %s a packed struct cannot have a member of type %s; in 2.2 it can", version, f.Type)
		default:
			sh.kind = variable
		}
		sh.members, sh.size = append(sh.members, member), sh.size+member.size
	}
	if sh.itemSize = sh.size; sh.kind == variable {
		sh.itemSize, sh.size = 4, 0
	} else if sh.size > longestInChunk && version != lancefile.V20 {
		return nil, fmt.Errorf("a packed struct of %d bytes is above the limit of %d", sh.size, longestInChunk)
	}
	return sh, nil
}

// addPacked adds a range of valid structs.
func (v *values) addPacked(src *source, start, end int) error {
	members := make([]values, len(v.members))
	for i, data := range src.Children() {
		member := newSource(data)
		var inner []source
		for range v.members[i].dims {
			data = data.Children()[0]
			inner = append(inner, newSource(data))
		}
		from, to := src.offset+start, src.offset+end
		members[i].clear(v.members[i])
		members[i].copyFrom(&member, inner, from, to)
		hasNullItems := slices.ContainsFunc(members[i].itemNulls, func(flags []byte) bool { return len(flags) > 0 })
		if hasNullItems || member.validity != nil && member.runEnd(from, to, true) < to {
			return errors.New("a member of a packed struct cannot be null")
		}
	}
	for row := range end - start {
		for i := range members {
			if members[i].kind == variable {
				v.data = appendUint(v.data, uint64(len(members[i].at(row))), members[i].itemSize)
			}
			v.data = append(v.data, members[i].at(row)...)
		}
		if v.n++; v.kind == variable {
			v.offsets = append(v.offsets, uint32(len(v.data)))
		}
	}
	return nil
}

// weighPacked is [shredder.weigh] for a range of structs.
func (s *shape) weighPacked(src *source, start, end int) (weight int) {
	for i, member := range s.members {
		if weight += (end - start) * max(member.size, member.itemSize); member.kind == variable {
			values := newSource(src.Children()[i])
			weight += values.start(src.offset+end) - values.start(src.offset+start)
		}
	}
	return weight
}

func (e *encoder) encodePacked(p *page) (encodedPage, error) {
	switch {
	case e.version == lancefile.V20:
		return p.packedV20(), nil
	case p.blobs:
		return e.encodeBlobs(p)
	case p.allNull():
		return e.withoutValues(p), nil
	case p.kind == fixed:
		return e.miniBlock(p, structChunks{flatChunks{&p.values}}, nil)
	}
	described := &enc21pb.VariableStruct{}
	for _, member := range p.members {
		m := &enc21pb.VariableStruct_Member{Codec: member.variableCodec(), Width: &enc21pb.VariableStruct_Member_LengthBits{LengthBits: uint64(8 * member.itemSize)}}
		if member.kind == fixed {
			m.Codec, _ = flatChunks{emptyValues(member)}.describe()
			m.Width = &enc21pb.VariableStruct_Member_ValueBits{ValueBits: uint64(8 * member.size)}
		}
		described.Members = append(described.Members, m)
	}
	return e.fullZip(p, &p.values, &enc21pb.Codec{Kind: &enc21pb.Codec_VariableStruct{VariableStruct: described}}), nil
}

func emptyValues(s *shape) *values {
	v := new(values)
	v.clear(s)
	return v
}

type structChunks struct{ flatChunks }

func (c structChunks) describe() (*enc21pb.Codec, int) {
	packed := &enc21pb.PackedStruct{Values: flatCodec(8 * c.size)}
	for _, member := range c.members {
		packed.FieldBits = append(packed.FieldBits, uint64(8*member.size))
	}
	return &enc21pb.Codec{Kind: &enc21pb.Codec_PackedStruct{PackedStruct: packed}}, 1
}

// markNullBlobs gives each null descriptor, whose size is 0, a position that says so.
func (p *page) markNullBlobs(position func(def uint16) uint64) {
	for i, def := range p.def {
		if def != 0 {
			le.PutUint64(p.at(i), position(def))
		}
	}
}

func (p *page) packedV20() encodedPage {
	packed := &enc20pb.PackedStruct{Buffer: &enc20pb.BufferRef{}}
	for _, member := range p.members {
		packed.Fields = append(packed.Fields, new(arrays).values(emptyValues(member), nil))
	}
	if p.blobs {
		p.markNullBlobs(func(uint16) uint64 { return 1 })
	}
	return encodedPage{&enc20pb.Array{Kind: &enc20pb.Array_PackedStruct{PackedStruct: packed}}, [][]byte{p.bytes(0, p.n)}, p.n}
}

// encodeBlobs lays the descriptors out as a page without levels, inside one that has the layers.
func (e *encoder) encodeBlobs(p *page) (encodedPage, error) {
	p.markNullBlobs(func(def uint16) uint64 { return uint64(def) << 16 })
	inner := page{values: p.values, rows: p.rows, levels: p.n, nesting: nesting{layers: []enc21pb.Layer{layerOf(false, false, false)}}}
	encoded, err := e.miniBlock(&inner, structChunks{flatChunks{&inner.values}}, nil)
	if err == nil {
		encoded.encoding = &enc21pb.Layout{Kind: &enc21pb.Layout_Blob{Blob: &enc21pb.Blob{Descriptors: encoded.encoding.(*enc21pb.Layout), Layers: p.layers}}}
	}
	return encoded, err
}
