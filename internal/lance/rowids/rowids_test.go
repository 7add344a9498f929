package rowids

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// everyEncoding returns a sequence with a run of each form, and its ids.
func everyEncoding(t testing.TB) (data []byte, ids []uint64) {
	data, err := proto.Marshal(&tablepb.RowIds{Runs: []*tablepb.IdRun{
		{Form: &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{Start: 7, End: 10}}},
		{Form: &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{}}},
		{Form: &tablepb.IdRun_Holed_{Holed: &tablepb.IdRun_Holed{Start: 20, End: 27, Holes: &tablepb.Numbers{
			Width: &tablepb.Numbers_Two{Two: &tablepb.Numbers_Packed{Base: 20, Data: []byte{0, 0, 2, 0, 3, 0, 6, 0}}},
		}}}},
		{Form: &tablepb.IdRun_Masked_{Masked: &tablepb.IdRun_Masked{Start: 22, End: 152, Present: []byte{0b1011, 16: 0xfe}}}},
		{Form: &tablepb.IdRun_Ascending{Ascending: &tablepb.Numbers{
			Width: &tablepb.Numbers_Four{Four: &tablepb.Numbers_Packed{Base: 1000, Data: []byte{0, 0, 0, 0, 0, 0, 1, 0}}},
		}}},
		{Form: &tablepb.IdRun_Unordered{Unordered: &tablepb.Numbers{
			Width: &tablepb.Numbers_Eight{Eight: &tablepb.Numbers_Packed{Data: []byte{5: 1, 8: 3, 15: 0}}},
		}}},
	}})
	require.NoError(t, err)
	return data, []uint64{7, 8, 9, 21, 24, 25, 22, 23, 25, 151, 1000, 66536, 1 << 40, 3}
}

func TestEveryEncoding(t *testing.T) {
	data, want := everyEncoding(t)
	s, err := Decode(data)
	require.NoError(t, err)
	require.EqualValues(t, len(want), s.Len())
	for start := range want {
		got := make([]uint64, len(want)-start)
		s.Fill(got, uint64(start))
		require.Equal(t, want[start:], got)
	}

	// Row 5 is the old copy of the row with id 25.
	x := NewIndex([]Fragment{{ID: 4, IDs: s, Deleted: roaring.BitmapOf(0, 5, 10)}})
	for id, offset := range map[uint64]uint32{8: 1, 21: 3, 24: 4, 22: 6, 25: 8, 151: 9, 66536: 11, 3: 13} {
		address, ok := x.Find(id)
		require.True(t, ok, id)
		require.Equal(t, Address(4, offset), address, id)
	}
	for _, id := range []uint64{0, 7, 10, 20, 26, 150, 152, 1000, 1<<64 - 1} {
		_, ok := x.Find(id)
		require.False(t, ok, id)
	}
}

func TestAppendKeepsRunsCompact(t *testing.T) {
	var ids []uint64
	for _, span := range [][2]uint64{{900, 1}, {0, 100}, {500, 3}, {200, 40}, {700, 2}} {
		for i := range span[1] {
			ids = append(ids, span[0]+i)
		}
	}
	var s Sequence
	s.Append(ids)
	require.Len(t, s.runs, 5)
	require.Nil(t, s.runs[1].list)
	got := make([]uint64, s.Len())
	s.Fill(got, 0)
	require.Equal(t, ids, got)
}

func FuzzSequence(f *testing.F) {
	data, _ := everyEncoding(f)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Decode(data)
		if err != nil {
			return
		}
		ids := make([]uint64, min(s.Len(), 500))
		s.Fill(ids, uint64(s.Len())-uint64(len(ids)))
		x := NewIndex([]Fragment{{IDs: s, Deleted: roaring.New()}})
		for _, id := range ids {
			address, ok := x.Find(id)
			require.True(t, ok)
			var found [1]uint64
			s.Fill(found[:], address)
			require.Equal(t, id, found[0])
		}
	})
}

func TestRunsThatSaveNoSpaceAreValid(t *testing.T) {
	data, err := hex.DecodeString("3b30000001" + "00000100" + "0100" + "00000100")
	require.NoError(t, err)
	b, err := DecodeBitmap(data)
	require.NoError(t, err)
	require.Equal(t, []uint32{0, 1}, b.ToArray())
}

// deletionFiles returns one file of each format.
func deletionFiles(t testing.TB) [][]byte {
	s := arrow.NewSchema([]arrow.Field{{Name: "row_id", Type: arrow.PrimitiveTypes.Uint32}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, s)
	b.Field(0).(*array.Uint32Builder).AppendValues([]uint32{9, 2, 70000}, nil)
	var file bytes.Buffer
	w, err := ipc.NewFileWriter(&file, ipc.WithSchema(s), ipc.WithZstd())
	require.NoError(t, err)
	require.NoError(t, w.Write(b.NewRecordBatch()))
	require.NoError(t, w.Close())

	set := roaring.BitmapOf(1, 5, 1<<20)
	set.AddRange(70000, 90000)
	data, err := set.ToBytes()
	require.NoError(t, err)
	return [][]byte{file.Bytes(), data}
}

func requireSoundOrRefused(t *testing.T, data []byte) {
	for _, decode := range []func([]byte) (*roaring.Bitmap, error){DecodeArrowDeletions, DecodeBitmap} {
		if deleted, err := decode(data); err == nil && !deleted.IsEmpty() {
			require.True(t, deleted.Contains(deleted.Maximum()))
			require.Equal(t, deleted.GetCardinality(), deleted.Rank(deleted.Maximum()))
		}
	}
}

func TestArrowDeletions(t *testing.T) {
	file := deletionFiles(t)[0]
	deleted, err := DecodeArrowDeletions(file)
	require.NoError(t, err)
	require.Equal(t, []uint32{2, 9, 70000}, deleted.ToArray())
	for size := range file {
		_, err := DecodeArrowDeletions(file[:size])
		require.Error(t, err)
	}
}

func TestShapesOfArrowDeletions(t *testing.T) {
	decode := func(column arrow.DataType, batches ...arrow.Array) (*roaring.Bitmap, error) {
		s := arrow.NewSchema([]arrow.Field{{Name: "row_id", Type: column}}, nil)
		var file bytes.Buffer
		w, err := ipc.NewFileWriter(&file, ipc.WithSchema(s), ipc.WithZstd())
		require.NoError(t, err)
		for _, values := range batches {
			require.NoError(t, w.Write(array.NewRecordBatch(s, []arrow.Array{values}, int64(values.Len()))))
		}
		require.NoError(t, w.Close())
		return DecodeArrowDeletions(file.Bytes())
	}
	signed := func(offsets ...int32) arrow.Array {
		b := array.NewInt32Builder(memory.DefaultAllocator)
		b.AppendValues(offsets, nil)
		return b.NewArray()
	}
	deleted, err := decode(arrow.PrimitiveTypes.Int32, signed(7, 1), signed(), signed(3))
	require.NoError(t, err)
	require.Equal(t, []uint32{1, 3, 7}, deleted.ToArray())

	_, err = decode(arrow.PrimitiveTypes.Float32)
	require.ErrorIs(t, err, errNotOffsets)
	for _, rows := range []int{maxArrowDeletions + 1, maxArrowDeletions + 1<<20} {
		_, err = decode(arrow.PrimitiveTypes.Int32, signed(make([]int32, rows)...))
		require.ErrorIs(t, err, errTooMany)
	}
}

func TestEveryByteOfADeletionFileDamaged(t *testing.T) {
	for _, file := range deletionFiles(t) {
		for i := range file {
			for _, flip := range []byte{0x01, 0x10, 0x7f, 0xff} {
				damaged := bytes.Clone(file)
				damaged[i] ^= flip
				requireSoundOrRefused(t, damaged)
			}
		}
	}
}

func FuzzDeletions(f *testing.F) {
	for _, file := range deletionFiles(f) {
		f.Add(file)
	}
	f.Fuzz(requireSoundOrRefused)
}

func TestDamagedRowVersionsAreRefused(t *testing.T) {
	span := func(rows uint64) *tablepb.RowVersions_Run {
		return &tablepb.RowVersions_Run{Rows: &tablepb.IdRun{Form: &tablepb.IdRun_Span_{Span: &tablepb.IdRun_Span{End: rows}}}}
	}
	for cause, runs := range map[string][]*tablepb.RowVersions_Run{
		"unknown encoding":              {{Version: 1}},
		"9 row versions for 10 rows":    {span(9)},
		"more row versions than the 10": {span(1<<64 - 1), span(11)},
	} {
		stored, err := proto.Marshal(&tablepb.RowVersions{Runs: runs})
		require.NoError(t, err)
		_, err = Restamp(stored, 10, roaring.BitmapOf(3), 2)
		require.ErrorContains(t, err, cause)
	}
}

func TestDamagedMovesAreRefused(t *testing.T) {
	offsets, err := roaring.BitmapOf(0, 9).ToBytes()
	require.NoError(t, err)
	moved := append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 1), 3), offsets...)
	moves := func(moved []byte, rowsBefore, rowsAfter uint64) (*Moves, error) {
		return NewMoves(&tablepb.ReuseLog{Compactions: []*tablepb.ReuseLog_Compaction{{Groups: []*tablepb.ReuseLog_Group{{
			Moved:  moved,
			Before: []*tablepb.ReuseLog_Member{{Id: 3, PhysicalRows: rowsBefore}},
			After:  []*tablepb.ReuseLog_Member{{Id: 3, PhysicalRows: rowsAfter}},
		}}}}})
	}
	_, err = moves(moved, 9, 2)
	require.ErrorContains(t, err, "has no row 9")
	_, err = moves(moved, 10, 3)
	require.ErrorContains(t, err, "2 rows went in and 3 came out")
	_, err = moves(moved[:15], 10, 2)
	require.ErrorContains(t, err, "invalid Roaring")

	circle, err := moves(moved, 10, 2)
	require.NoError(t, err)
	address, _ := circle.Translate(Address(3, 9))
	require.Equal(t, Address(3, 1), address)
}

func BenchmarkFind(b *testing.B) {
	const rows = 1 << 20
	fragments := make([]Fragment, 1000)
	for i := range fragments {
		fragments[i] = Fragment{ID: uint32(i), IDs: &Sequence{}, Deleted: roaring.New()}
		fragments[i].IDs.add(run{rows: rows, first: uint64(i) * rows, end: uint64(i+1) * rows})
	}
	x := NewIndex(fragments)
	for b.Loop() {
		x.Find(rand.Uint64N(1000 * rows))
	}
}
