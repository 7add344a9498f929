package splits

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/lanceio"
)

// golden returns a split of format 1, which every later release must read.
func golden(t testing.TB) (text string, split Split) {
	data, err := os.ReadFile("testdata/split.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &split))
	return strings.TrimSpace(string(data)), split
}

func TestGolden(t *testing.T) {
	text, split := golden(t)
	again, err := split.MarshalJSON()
	require.NoError(t, err)
	require.Equal(t, text, string(again))

	ranges, err := split.Scans[0].Fragments[0].RowRanges()
	require.NoError(t, err)
	require.Len(t, ranges, 50)
	require.Equal(t, lanceio.RowRange{Start: 99, End: 100}, ranges[49])
	table, err := split.Open(t.Context(), ReadOptions{})
	require.NoError(t, err)
	require.Equal(t, []lanceio.Fragment{{ID: 0, PhysicalRows: 200, DeletedRows: 150}, {ID: 1, PhysicalRows: 10}}, table.Fragments())

	compact, err := split.MarshalBinary()
	require.NoError(t, err)
	require.Less(t, len(compact), len(text))
	var back Split
	require.NoError(t, back.UnmarshalBinary(compact))
	require.Equal(t, split, back)
	stored, err := os.ReadFile("testdata/split.bin")
	require.NoError(t, err)
	require.NoError(t, back.UnmarshalBinary(stored))
	require.Equal(t, split, back)
	newer := split
	newer.Format = 3
	stored, err = newer.MarshalBinary()
	require.NoError(t, err)
	require.ErrorContains(t, back.UnmarshalBinary(stored), "has format 3")
	for size := range compact {
		require.Error(t, back.UnmarshalBinary(compact[:size]))
	}
}

func TestGoldenOfFormat2(t *testing.T) {
	data, err := os.ReadFile("testdata/split-format-2.json")
	require.NoError(t, err)
	var split Split
	require.NoError(t, json.Unmarshal(data, &split))
	require.Equal(t, 2, split.Format)
	require.Equal(t, "id * 0.5 < 999", split.Scans[len(split.Scans)-1].Filter)
	_, err = split.Open(t.Context(), ReadOptions{})
	require.NoError(t, err)
}

func TestEditedSplits(t *testing.T) {
	text, _ := golden(t)
	for _, edit := range [][3]string{
		{`"format":1`, `"format":3,"new":0`, "has format 3"},
		{`"format":1,`, ``, `no "format"`},
		{`"rows":60`, `"rows":"60"`, `field "rows" cannot be a string`},
		{`"rows":60`, `"rows":61`, "ranges hold 60 rows"},
		{`"filter"`, `"filtre"`, `unknown field "filtre"`},
		{`[[0,10]]`, `[[10,0]]`, "out of order"},
		{`[[0,10]]`, `[[0,10,20]]`, "two numbers"},
		{`[[0,10]]`, `[]`, `either "ranges" or "packed"`},
		{`[[0,10]]`, `[[5,15]]`, "outside its 10 rows"},
		{`"packed":"e`, `"packed":"f`, "packed ranges"},
		{`"manifest":"e`, `"manifest":"f`, "its manifest"},
		{`"version":3`, `"version":2`, "two versions"},
		{`"_rowid"`, `"other"`, "changed after it was planned"},
		{`id < 999`, `id <`, "ends too soon"},
	} {
		require.Contains(t, text, edit[0])
		var split Split
		err := json.Unmarshal([]byte(strings.Replace(text, edit[0], edit[1], 1)), &split)
		if err == nil {
			err = split.Each(t.Context(), ReadOptions{}, func(arrow.RecordBatch) error { return nil })
		}
		require.ErrorContains(t, err, edit[2])
	}
}

func TestMillionScatteredRowsStaySmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var ranges []lance.RowRange
	for row := int64(0); len(ranges) < 1_000_000; row += 2 + int64(random.ExpFloat64()*18) {
		ranges = append(ranges, lance.RowRange{Start: row, End: row + 1})
	}
	fragment := newFragment(0, ranges)
	require.Less(t, len(fragment.Packed), 1_100_000)
	back, err := fragment.RowRanges()
	require.NoError(t, err)
	require.Equal(t, ranges, back)
}

// The table is long enough for the survivors to be read in several rounds.
func TestReadReleasesItsMemory(t *testing.T) {
	const rows = 3 * 256 << 10
	values := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range int64(rows) {
		values.Append(i)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	source, err := array.NewRecordReader(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{values.NewArray()}, rows)})
	require.NoError(t, err)
	table, err := lanceio.Create(t.Context(), filepath.Join(t.TempDir(), "t"), source)
	require.NoError(t, err)
	plan, err := Plan(t.Context(), table, Options{Filter: "id % 2 = 0"})
	require.NoError(t, err)

	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer mem.AssertSize(t, 0)
	var next int64
	require.NoError(t, plan.Splits[0].Each(t.Context(), ReadOptions{Allocator: mem}, func(batch arrow.RecordBatch) error {
		for _, id := range batch.Column(0).(*array.Int64).Values() {
			if id == next {
				next += 2
			}
		}
		return nil
	}))
	require.EqualValues(t, rows, next)

	abandoned, err := plan.Splits[0].Read(t.Context(), ReadOptions{Allocator: mem})
	require.NoError(t, err)
	require.True(t, abandoned.Next())
	abandoned.Release()
}

// FuzzSplit stops short of any I/O, since the input names the table.
func FuzzSplit(f *testing.F) {
	text, split := golden(f)
	compact, err := split.MarshalBinary()
	require.NoError(f, err)
	f.Add([]byte(text))
	f.Add(compact)
	f.Fuzz(func(t *testing.T, data []byte) {
		var split, back Split
		if split.UnmarshalJSON(data) != nil && split.UnmarshalBinary(data) != nil {
			return
		}
		compact, err := split.MarshalBinary()
		require.NoError(t, err)
		require.NoError(t, back.UnmarshalBinary(compact))
		require.Equal(t, split.Rows, back.Rows)
	})
}
