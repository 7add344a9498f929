package v20

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fsst"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/codec"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// page decodes the encodings of one page.
type page struct {
	*values
	buffers []fetch.Span
}

func (p page) read(ctx context.Context, a *enc20pb.Array, ranges []lancefile.Range, out *collect.Builder) error {
	switch kind := a.GetKind().(type) {
	case *enc20pb.Array_Nullable:
		return p.readNullable(ctx, kind.Nullable, ranges, out)
	case *enc20pb.Array_Dictionary:
		return p.readDictionary(ctx, kind.Dictionary, ranges, out)
	}
	return out.AppendPlain(func(out *collect.Builder) error { return p.readPlain(ctx, a, ranges, out) })
}

func (p page) readPlain(ctx context.Context, a *enc20pb.Array, ranges []lancefile.Range, out *collect.Builder) error {
	switch kind := a.GetKind().(type) {
	case *enc20pb.Array_Flat:
		return p.readFlat(ctx, kind.Flat, ranges, out)
	case *enc20pb.Array_FixedList:
		size := int(kind.FixedList.GetSize())
		out.Len += column.Count(ranges)
		return p.read(ctx, kind.FixedList.GetItems(), column.Scale(ranges, size), out.Items(size))
	case *enc20pb.Array_Binary:
		bytes, err := p.readEnds(ctx, kind.Binary.GetEnds(), kind.Binary.GetNullAdjustment(), ranges, out.As(collect.Variable))
		if err != nil {
			return err
		}
		return p.read(ctx, kind.Binary.GetData(), bytes, out.Bytes())
	case *enc20pb.Array_Fsst:
		return p.readFSST(ctx, kind.Fsst, ranges, out)
	case *enc20pb.Array_PackedStruct:
		return p.readPackedStruct(ctx, kind.PackedStruct, ranges, out)
	case *enc20pb.Array_Struct:
		if len(out.As(collect.Struct).Children) == 0 {
			out.AppendZeros(column.Count(ranges))
			return nil
		}
	}
	if m := a.ProtoReflect(); a.GetKind() != nil {
		return fmt.Errorf("the encoding %s is not supported in this place", m.WhichOneof(m.Descriptor().Oneofs().Get(0)).Name())
	}
	return errors.New("an encoding is missing or unknown")
}

// readAs returns the values in a new builder, which the caller frees.
func (p page) readAs(ctx context.Context, a *enc20pb.Array, ranges []lancefile.Range, t arrow.DataType, arena *collect.Arena) (*collect.Builder, error) {
	b := arena.New(t)
	if err := p.read(ctx, a, ranges, b); err != nil {
		return nil, err
	}
	b.CheckLen(column.Count(ranges))
	return b, nil
}

func (p page) buffer(ref *enc20pb.BufferRef) (fetch.Span, error) {
	if ref.GetScope() != 0 || int(ref.GetIndex()) >= len(p.buffers) {
		return fetch.Span{}, fmt.Errorf("buffer %d of scope %d is not one of the page's", ref.GetIndex(), ref.GetScope())
	}
	return p.buffers[ref.GetIndex()], nil
}

func (p page) readFlat(ctx context.Context, f *enc20pb.Flat, ranges []lancefile.Range, out *collect.Builder) error {
	span, err := p.buffer(f.GetBuffer())
	if err != nil {
		return err
	}
	plain := column.Plain{Source: p.source, Buffer: span, Bits: int(min(f.GetBits(), collect.MaxCount))}
	if scheme := f.GetCompression().GetScheme(); scheme != "" && scheme != "none" {
		whole, err := p.decompressed(ctx, f, span, out.Arena())
		if err != nil {
			return err
		}
		plain.Source = fetch.InMemory(whole.Data())
		plain.Buffer = plain.Source.Whole()
	}
	return plain.Read(ctx, ranges, out)
}

// cached returns what decode has put in a builder, on this or an earlier read.
func (p page) cached(key any, arena *collect.Arena, decode func(lasting *collect.Arena) (*collect.Builder, error)) (*collect.Builder, error) {
	return p.decoded.Get(key, func() (*collect.Builder, int, error) {
		lasting := arena.Lasting()
		b, err := decode(lasting)
		return b, lasting.Used(), err
	})
}

func (p page) decompressed(ctx context.Context, f *enc20pb.Flat, span fetch.Span, arena *collect.Arena) (*collect.Builder, error) {
	scheme := f.Compression.Scheme
	decompress, err := codec.Decompressor(enc21pb.Compression_Scheme(enc21pb.Compression_Scheme_value[strings.ToUpper(scheme)]))
	if err != nil {
		return nil, fmt.Errorf("compression scheme %.20q is not supported", scheme)
	}
	return p.cached(f, arena, func(lasting *collect.Arena) (*collect.Builder, error) {
		whole := lasting.Borrow()
		return whole, p.source.Each(ctx, []fetch.Span{span}, func(_ int, data []byte) error { return decompress(whole, data) })
	})
}

func (p page) readNullable(ctx context.Context, n *enc20pb.Nullable, ranges []lancefile.Range, out *collect.Builder) error {
	if n.GetAll() != nil {
		out.AppendNulls(column.Count(ranges))
		return nil
	}
	some := n.GetSome()
	if some == nil {
		return p.read(ctx, n.GetNone().GetValues(), ranges, out)
	}
	validity, err := p.readAs(ctx, some.Validity, ranges, arrow.FixedWidthTypes.Boolean, out.Arena())
	if err != nil {
		return err
	}
	defer validity.Free()
	out.Mask(out.Len, validity.Data(), 0, validity.Len)
	return p.read(ctx, some.Values, ranges, out)
}

// readEnds appends lists or variable-width values to out, and returns the ranges of
// their content. Each row has a u64 end, and starts at the end of the row before or
// at 0. A null has the adjustment added to its end.
func (p page) readEnds(ctx context.Context, a *enc20pb.Array, adjustment uint64, ranges []lancefile.Range, out *collect.Builder) ([]lancefile.Range, error) {
	if len(ranges) == 0 {
		return nil, nil
	}
	wider := make([]lancefile.Range, len(ranges))
	for i, r := range ranges {
		wider[i] = lancefile.Range{Start: max(0, r.Start-1), End: r.End}
	}
	ends := out.Arena().New(arrow.PrimitiveTypes.Uint64)
	defer ends.Free()
	if ranges[0].Start == 0 {
		ends.AppendZeros(1)
	}
	if err := p.read(ctx, a, wider, ends); err != nil {
		return nil, err
	}
	ends.CheckLen(column.Count(ranges) + len(ranges))
	offsets := column.Offsets{Values: collect.View[int64](ends.Data()), Ranges: ranges}
	null := int64(min(adjustment, math.MaxInt64))
	offsets.MarkNulls(out, func(_, end int64) bool { return end >= null })
	for i, end := range offsets.Values {
		if end >= null {
			offsets.Values[i] -= null
		}
	}
	return offsets.AppendTo(out)
}

func (p page) readFSST(ctx context.Context, f *enc20pb.Fsst, ranges []lancefile.Range, out *collect.Builder) error {
	symbols, err := fsst.ParseTable(f.GetTable())
	if err != nil {
		return err
	}
	codes, err := p.readAs(ctx, f.Values, ranges, arrow.BinaryTypes.LargeBinary, out.Arena())
	if err != nil {
		return err
	}
	defer codes.Free()
	out.CopyNulls(codes, 0, codes.Len)
	return codec.ExpandFSST(out, symbols, codes)
}

// readDictionary serves Arrow dictionaries, and strings that the writer chose to
// store as one. For those, index 0 is null and the values count from 1.
func (p page) readDictionary(ctx context.Context, d *enc20pb.Dictionary, ranges []lancefile.Range, out *collect.Builder) error {
	indexType, err := collect.IndexType(int(flatWidth(d.GetIndices())))
	if err != nil {
		return err
	}
	dictionary, err := p.cached(d, out.Arena(), func(lasting *collect.Arena) (*collect.Builder, error) {
		values := lasting.New(out.ValueType())
		if out.Kind() != collect.Dictionary {
			values.AppendNulls(1)
		}
		want := values.Len + int(d.ItemCount)
		err := p.read(ctx, d.Items, column.Add(nil, lancefile.Range{End: int64(d.ItemCount)}), values)
		if err == nil {
			values.CheckLen(want)
		}
		return values, err
	})
	if err != nil {
		return err
	}
	indices, err := p.readAs(ctx, d.Indices, ranges, indexType, out.Arena())
	if err != nil {
		return err
	}
	defer indices.Free()
	out.CopyNulls(indices, 0, indices.Len)
	out.Take(dictionary, indices.Indices())
	return nil
}

// flatWidth returns the bits per value of an encoding of fixed width, or 0.
func flatWidth(a *enc20pb.Array) uint64 {
	switch kind := a.GetKind().(type) {
	case *enc20pb.Array_Flat:
		return min(kind.Flat.GetBits(), math.MaxUint32)
	case *enc20pb.Array_FixedList:
		return min(uint64(kind.FixedList.GetSize())*flatWidth(kind.FixedList.GetItems()), math.MaxUint32)
	case *enc20pb.Array_Nullable:
		return max(flatWidth(kind.Nullable.GetNone().GetValues()), flatWidth(kind.Nullable.GetSome().GetValues()))
	}
	return 0
}

func (p page) readPackedStruct(ctx context.Context, s *enc20pb.PackedStruct, ranges []lancefile.Range, out *collect.Builder) error {
	var memberBits []uint64
	for _, member := range s.GetFields() {
		memberBits = append(memberBits, flatWidth(member))
	}
	rows, err := codec.PackedStruct(memberBits)
	if err != nil {
		return err
	}
	packed := out.Arena().Borrow()
	defer out.Arena().Return(packed)
	if err := p.readFlat(ctx, &enc20pb.Flat{Bits: 8, Buffer: s.Buffer}, column.Scale(ranges, rows.Width()), packed); err != nil {
		return err
	}
	return codec.DecodeRows(rows, out, packed.Data(), column.Count(ranges))
}
