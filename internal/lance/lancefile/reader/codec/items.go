package codec

import (
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fsst"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// Items decodes values that are encoded one by one. It is safe for concurrent use.
type Items interface {
	// Width returns the bytes of each item, or -1 if that varies.
	Width() int
	// Decode appends one value.
	Decode(out *collect.Builder, item []byte) error
}

// NewItems returns the decoder for the values of a full-zip page.
func NewItems(c *enc21pb.Codec) (Items, error) {
	switch kind := c.GetKind().(type) {
	case *enc21pb.Codec_Flat, *enc21pb.Codec_FixedList:
		return newFixedItems(c)
	case *enc21pb.Codec_Variable:
		return variableItems(func(bytes *collect.Builder, item []byte) error {
			copy(bytes.Extend(len(item), 1), item)
			return nil
		}), nil
	case *enc21pb.Codec_Fsst:
		return newFSSTItems(kind.Fsst)
	case *enc21pb.Codec_Compressed:
		decompress, err := Decompressor(kind.Compressed.GetCompression().GetScheme())
		return variableItems(decompress), err
	case *enc21pb.Codec_PackedStruct:
		return PackedStruct(kind.PackedStruct.GetFieldBits())
	case *enc21pb.Codec_VariableStruct:
		return newVariableStruct(kind.VariableStruct)
	}
	return nil, unsupported(c)
}

// IsPlain reports whether items are stored just as out holds them.
func IsPlain(c Items, out *collect.Builder) bool {
	f, ok := c.(fixedItems)
	return ok && f.isPlain(out)
}

// variableItems appends the bytes of one value.
type variableItems func(bytes *collect.Builder, item []byte) error

func (variableItems) Width() int { return -1 }

func (v variableItems) Decode(out *collect.Builder, item []byte) (err error) {
	if len(item) > 0 {
		err = v(out.Bytes(), item)
	}
	out.EndValue()
	return err
}

func newFSSTItems(f *enc21pb.Fsst) (Items, error) {
	symbols, err := fsst.ParseTable(f.GetTable())
	return variableItems(func(bytes *collect.Builder, item []byte) error {
		value, err := symbols.AppendValue(bytes.Spare(fsstRoom(len(item)))[:0], item)
		bytes.Extend(len(value), 1)
		return err
	}), err
}

// fixedItems is a flat value, or fixed-size lists around flat values. It starts
// with a bitmap, padded to whole bytes, for each depth whose items can be null.
type fixedItems struct {
	depths []listDepth // outermost first
	masks  int         // bytes of all bitmaps
	values int         // bytes after them; 0 if all innermost items are null
}

type listDepth struct {
	size   int
	masked bool
}

func newFixedItems(c *enc21pb.Codec) (Items, error) {
	var f fixedItems
	items := 1
	for l := c.GetFixedList(); l != nil; l = c.GetFixedList() {
		size, err := listSize(l)
		if err != nil || items > maxValueBits/size {
			return nil, errors.Join(err, errors.New("fixed-size lists are too large"))
		}
		items, c = items*size, l.Items
		f.depths = append(f.depths, listDepth{size, l.HasValidity})
		if l.HasValidity {
			f.masks += (items + 7) / 8
		}
	}
	if c.GetRepeated() != nil {
		_, err := newAllNull(c.GetRepeated())
		return f, err
	}
	bits, err := flatBits(c)
	if err == nil && (items > maxValueBits/bits || items*bits%8 != 0) {
		err = fmt.Errorf("items of %d values of %d bits are not supported", items, bits)
	}
	f.values = items * bits / 8
	return f, err
}

func (f fixedItems) Width() int { return f.masks + f.values }

func (f fixedItems) isPlain(out *collect.Builder) bool {
	return f.masks == 0 && f.values > 0 && out.Kind() != collect.Bool
}

func (f fixedItems) Decode(out *collect.Builder, item []byte) error {
	if f.isPlain(out) {
		copy(out.Extend(1, f.values), item)
	} else {
		f.decode(out, item, 1)
	}
	return nil
}

// decode appends n values. Only items without any bytes come more than one at a time.
func (f fixedItems) decode(out *collect.Builder, item []byte, n int) {
	for _, depth := range f.depths {
		out.Len += n
		out, n = out.Items(depth.size), collect.Times(n, depth.size)
		if depth.masked {
			out.Mask(out.Len, item, 0, n)
			item = item[(n+7)/8:]
		}
	}
	switch {
	case f.values == 0:
		out.AppendNulls(n)
	case out.Kind() == collect.Bool && 8*f.values >= n: // a lone boolean takes a byte
		out.AppendBits(item, 0, n)
	default:
		copy(out.Extend(n, f.values/n), item)
	}
}

// packedStruct is its members one after another. One of variable width starts
// with its length. Lance stores no nulls for the members.
type packedStruct struct {
	members []member
	width   int
}

type member struct {
	Items
	lengthBytes int
}

// PackedStruct returns the decoder for structs of flat members of the given widths.
func PackedStruct(memberBits []uint64) (Items, error) {
	var p packedStruct
	for _, bits := range memberBits {
		if bits == 0 || bits%8 != 0 || bits > maxValueBits {
			return nil, fmt.Errorf("a packed struct's member of %d bits is not supported", bits)
		}
		p.members = append(p.members, member{Items: fixedItems{values: int(bits / 8)}})
		p.width += int(bits / 8)
	}
	if p.width == 0 {
		return nil, errors.New("a packed struct has no members")
	}
	return p, nil
}

func newVariableStruct(s *enc21pb.VariableStruct) (Items, error) {
	p := packedStruct{width: -1}
	for _, m := range s.GetMembers() {
		items, err := NewItems(m.Codec)
		if err != nil {
			return nil, err
		}
		bits := m.GetLengthBits()
		if items.Width() < 0 && bits != 32 && bits != 64 {
			return nil, fmt.Errorf("a packed struct's lengths of %d bits are not supported", bits)
		}
		p.members = append(p.members, member{items, int(bits / 8)})
	}
	return p, nil
}

func (p packedStruct) Width() int { return p.width }

func (p packedStruct) Decode(out *collect.Builder, item []byte) error {
	if len(item) == 0 {
		out.AppendZeros(1)
		return nil
	}
	for i, m := range p.members {
		value, rest, ok := Cut(item, m.Width(), m.lengthBytes)
		if !ok {
			return errShort
		}
		if child := out.Member(i, len(p.members)); child != nil {
			if err := m.Decode(child, value); err != nil {
				return err
			}
		}
		item = rest
	}
	out.Len++
	return nil
}

// Cut takes one item off data. If its width is -1, its length comes first.
func Cut(data []byte, width, lengthBytes int) (item, rest []byte, ok bool) {
	size := uint64(width)
	if width < 0 {
		if len(data) < lengthBytes {
			return nil, nil, false
		}
		size, data = Uint(data[:lengthBytes]), data[lengthBytes:]
	}
	if size > uint64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}
