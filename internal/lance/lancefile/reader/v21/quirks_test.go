package v21

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fastlanes"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/fetch"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	pb "github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// These pages are built by hand, because only older releases of Lance write them.

// readPage reads all rows of a page of values, or of lists of values.
func readPage(t *testing.T, dataType arrow.DataType, rows int64, layout *pb.Layout, buffers ...[]byte) (result arrow.Array, err error) {
	page := column.Page{Rows: lancefile.Range{End: rows}}
	page.Encoding, err = proto.Marshal(layout)
	require.NoError(t, err)
	var file []byte
	for _, b := range buffers {
		page.Buffers, file = append(page.Buffers, fetch.Span{Offset: int64(len(file)), Size: int64(len(b))}), append(file, b...)
	}
	node := &column.Node{Field: &schema.Field{Type: dataType}, Pages: []column.Page{page}}
	if list, ok := dataType.(*arrow.ListType); ok {
		node = &column.Node{Field: node.Field, Children: []*column.Node{{Field: &schema.Field{Type: list.Elem()}, Pages: node.Pages}}}
	}
	r, err := New(fetch.InMemory(file), node)
	require.NoError(t, err)
	arena := collect.NewArena(memory.DefaultAllocator, 1<<24)
	err = arena.Run(func() error {
		out := arena.New(dataType)
		if err := r.Read(t.Context(), []lancefile.Range{page.Rows}, out); err != nil {
			return err
		}
		out.CheckLen(int(rows))
		result = out.Finish()
		return nil
	})
	return result, err
}

func requirePage(t *testing.T, want string, dataType arrow.DataType, rows int64, layout *pb.Layout, buffers ...[]byte) {
	t.Helper()
	values, err := readPage(t, dataType, rows, layout, buffers...)
	require.NoError(t, err)
	text, err := values.MarshalJSON()
	require.NoError(t, err)
	require.JSONEq(t, want, string(text))
}

func flat(bits uint64) *pb.Codec { return &pb.Codec{Kind: &pb.Codec_Flat{Flat: &pb.Flat{Bits: bits}}} }

var variable = &pb.Codec{Kind: &pb.Codec_Variable{Variable: &pb.Variable{Offsets: flat(32)}}}

func encode(values ...any) (data []byte) {
	for _, v := range values {
		data, _ = binary.Append(data, binary.LittleEndian, v)
	}
	return data
}

// oneChunk returns the chunk words and the chunk, which has 16-bit sizes.
func oneChunk(levels int, buffers ...[]byte) (words, chunk []byte) {
	chunk = encode(uint16(levels))
	for _, b := range buffers {
		chunk = append(chunk, encode(uint16(len(b)))...)
	}
	for _, b := range append(buffers, nil) {
		chunk = slices.Concat(chunk, make([]byte, -len(chunk)&7), b)
	}
	return encode(uint16(len(chunk)/8-1) << 4), chunk
}

func zipLayout(values *pb.Codec, valueBits uint32) *pb.Layout {
	z := &pb.FullZip{Values: values, Layers: []pb.Layer{pb.Layer_ITEM}, Width: &pb.FullZip_ValueBits{ValueBits: valueBits}}
	if values.GetFlat() == nil && values.GetFixedList() == nil {
		z.Width = &pb.FullZip_LengthBits{LengthBits: 32}
	}
	return &pb.Layout{Kind: &pb.Layout_FullZip{FullZip: z}}
}

func TestUndeclaredControlWords(t *testing.T) {
	requirePage(t, `[7, 8]`, arrow.PrimitiveTypes.Int16, 2, zipLayout(flat(16), 16), []byte{0, 7, 0, 0, 8, 0})
	padded := encode(byte(0), uint32(0), byte(0), uint32(2), []byte("ab"))
	requirePage(t, `["", "ab"]`, arrow.BinaryTypes.String, 2, zipLayout(variable, 0), padded, []byte{0, 5, 12})
	regular := encode(uint32(0), uint32(2), []byte("ab"))
	requirePage(t, `["", "ab"]`, arrow.BinaryTypes.String, 2, zipLayout(variable, 0), regular, []byte{0, 4, 10})
}

func TestVectorsOfNullsWithoutBitmaps(t *testing.T) {
	nulls := &pb.Codec{Kind: &pb.Codec_Repeated{Repeated: &pb.Repeated{}}}
	lists := &pb.Codec{Kind: &pb.Codec_FixedList{FixedList: &pb.FixedList{Size: 2, Items: nulls}}}
	requirePage(t, `[[null, null], [null, null]]`, arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Float32), 2, zipLayout(lists, 0), nil)
}

func TestZstdFrameWithoutSize(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	frame := encoder.EncodeAll([]byte("hello"), nil)
	values := &pb.Codec{Kind: &pb.Codec_Compressed{Compressed: &pb.Compressed{Compression: &pb.Compression{Scheme: pb.Compression_ZSTD}}}}
	requirePage(t, `["hello"]`, arrow.BinaryTypes.String, 1, zipLayout(values, 0), encode(uint32(len(frame)), frame), []byte{0, byte(4 + len(frame))})
}

func TestDictionaryWithWideIndicesAndOldHeader(t *testing.T) {
	layout := &pb.Layout{Kind: &pb.Layout_MiniBlock{MiniBlock: &pb.MiniBlock{
		Values: flat(32), ValueBuffers: 1, Items: 3, Dictionary: variable, DictionarySize: 2, Layers: []pb.Layer{pb.Layer_ITEM},
	}}}
	dictionary := encode(byte(32), uint32(2), uint32(21), []uint32{0, 1, 3}, []byte("abc"))
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	words, chunk := oneChunk(0, encode([]uint32{1, 0, 1}))
	requirePage(t, `["bc", "a", "bc"]`, dataType, 3, layout, words, chunk, dictionary)

	words, chunk = oneChunk(0, encode([]uint32{1, 2, 1}))
	_, err := readPage(t, dataType, 3, layout, words, chunk, dictionary)
	require.ErrorContains(t, err, "index 2 is outside a dictionary of 2 values")
}

func TestWrappedLevelCount(t *testing.T) {
	const rows = 65 * fastlanes.BlockLen // one list of a value, then empty lists
	var ones [fastlanes.BlockLen]uint16
	for i := range ones {
		ones[i] = 1
	}
	first, packedFirst := ones, make([]byte, fastlanes.PackedSize(1))
	first[0] = 0
	fastlanes.Pack(packedFirst, &first, 1)
	packedOnes := bytes.Repeat([]byte{0xff}, 65*len(packedFirst))
	runs := slices.Concat(bytes.Repeat([]byte{255}, (rows-1)/255), []byte{(rows - 1) % 255})
	runValues := encode(slices.Repeat([]uint16{1}, len(runs)))

	for name, c := range map[string]struct {
		codec    *pb.Codec
		rep, def []byte
	}{
		"bit-packed": {
			&pb.Codec{Kind: &pb.Codec_OutOfLinePacking{OutOfLinePacking: &pb.OutOfLinePacking{Bits: 16, Packed: flat(1)}}},
			packedOnes, slices.Concat(packedFirst, packedOnes[len(packedFirst):]),
		},
		"run-length": {
			&pb.Codec{Kind: &pb.Codec_RunLength{RunLength: &pb.RunLength{Values: flat(16), Lengths: flat(8)}}},
			encode(uint64(2+len(runValues)), uint16(1), runValues, byte(1), runs),
			encode(uint64(2+len(runValues)), uint16(0), runValues, byte(1), runs),
		},
	} {
		layout := &pb.Layout{Kind: &pb.Layout_MiniBlock{MiniBlock: &pb.MiniBlock{
			Rep: c.codec, Def: c.codec, Values: flat(8), ValueBuffers: 1, Items: 1, RepIndexDepth: 1,
			Layers: []pb.Layer{pb.Layer_ITEM, pb.Layer_LIST_OR_EMPTY},
		}}}
		words, chunk := oneChunk(rows, c.rep, c.def, []byte{9})
		values, err := readPage(t, arrow.ListOf(arrow.PrimitiveTypes.Uint8), rows, layout, words, chunk, encode(uint64(rows), uint64(0)))
		require.NoError(t, err, name)
		require.Equal(t, append([]int32{0}, slices.Repeat([]int32{1}, rows)...), values.(*array.List).Offsets(), name)
	}
}
