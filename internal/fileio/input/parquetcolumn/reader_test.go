package parquetcolumn

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

func open(t *testing.T, content []byte, room Room) (readers []*Reader) {
	opened, err := file.NewParquetReader(bytes.NewReader(content))
	require.NoError(t, err)
	general, err := pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	var groups []int
	for i := range opened.NumRowGroups() {
		groups = append(groups, i)
	}
	for _, column := range general.Manifest.Fields {
		readers = append(readers, New(opened, column, groups, &room))
	}
	return readers
}

// spelled hides the widths of offsets, which writers change.
func spelled(values arrow.Array) (rows []string) {
	for i := range values.Len() {
		rows = append(rows, strings.Clone(values.ValueStr(i)))
	}
	return rows
}

func TestFilesOfPyarrowPolarsAndDuckDB(t *testing.T) {
	folder := t.TempDir()
	pylance.Python(t, "testdata/files.py", folder)
	streams, _ := filepath.Glob(filepath.Join(folder, "*.arrow"))
	files := 0
	for _, stream := range streams {
		content, err := os.ReadFile(stream)
		require.NoError(t, err)
		batches, err := ipc.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		require.True(t, batches.Next())
		var want [][]string
		for _, column := range batches.RecordBatch().Columns() {
			want = append(want, spelled(column))
		}
		names, _ := filepath.Glob(strings.TrimSuffix(stream, ".arrow") + "-*")
		for _, name := range names {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			files++
			for i, r := range open(t, content, 64<<20) {
				require.NotNil(t, r, "column %d of %s", i, name)
				var got []string
				for rows := 1; ; rows = 3*rows + files {
					batch, err := r.Next(rows)
					require.NoError(t, err, "column %d of %s", i, name)
					require.NoError(t, array.ValidateFull(batch))
					if got = append(got, spelled(batch)...); batch.Len() < rows {
						break
					}
				}
				require.Equal(t, want[i], got, "column %d of %s", i, name)
			}
		}
	}
	require.Equal(t, 25, files)
}

func encode(t *testing.T, of arrow.DataType, rows string, properties ...parquet.WriterProperty) []byte {
	values, _, err := array.FromJSON(memory.DefaultAllocator, of, strings.NewReader(rows))
	require.NoError(t, err)
	fields := arrow.NewSchema([]arrow.Field{{Name: "v", Type: of, Nullable: true}}, nil)
	var out bytes.Buffer
	w, err := pqarrow.NewFileWriter(fields, &out, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps())
	require.NoError(t, err)
	require.NoError(t, w.Write(array.NewRecordBatch(fields, []arrow.Array{values}, -1)))
	require.NoError(t, w.Close())
	return out.Bytes()
}

// Protocol Buffers and early Avro writers repeat the leaf itself.
func TestListsOfOneAndTwoLevels(t *testing.T) {
	item := func() schema.Node { return schema.NewInt32Node("array", parquet.Repetitions.Repeated, -1) }
	list := func(repetition parquet.Repetition) schema.Node {
		return schema.MustGroup(schema.NewGroupNodeConverted("v", repetition, schema.FieldList{item()}, schema.ConvertedTypes.List, -1))
	}
	for _, c := range []struct {
		column schema.Node
		def    []int16
		want   []string
	}{
		{item(), []int16{1, 1, 0, 0, 1}, []string{"[1,2]", "[]", "[]", "[3]"}},
		{list(parquet.Repetitions.Required), []int16{1, 1, 0, 0, 1}, []string{"[1,2]", "[]", "[]", "[3]"}},
		{list(parquet.Repetitions.Optional), []int16{2, 2, 0, 1, 2}, []string{"[1,2]", array.NullValueStr, "[]", "[3]"}},
	} {
		var out bytes.Buffer
		w := file.NewParquetWriter(&out, schema.MustGroup(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{c.column}, -1)))
		group, err := w.AppendRowGroupChecked()
		require.NoError(t, err)
		column, err := group.NextColumn()
		require.NoError(t, err)
		_, err = column.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3}, c.def, []int16{0, 1, 0, 0, 0})
		require.NoError(t, err)
		require.NoError(t, w.Close())
		batch, err := open(t, out.Bytes(), 1<<20)[0].Next(10)
		require.NoError(t, err)
		require.Equal(t, c.want, spelled(batch))
	}
}

func TestOtherColumnsAreLeftAlone(t *testing.T) {
	number := arrow.PrimitiveTypes.Int64
	for _, content := range [][]byte{
		encode(t, arrow.PrimitiveTypes.Int8, `[1]`),
		encode(t, arrow.ListOf(arrow.ListOf(number)), `[[[1]]]`),
		encode(t, arrow.StructOf(arrow.Field{Name: "a", Type: number}), `[{"a": 1}]`),
		encode(t, arrow.ListOf(arrow.StructOf(arrow.Field{Name: "a", Type: number})), `[[{"a": 1}]]`),
		encode(t, number, `[1]`, parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked)),
	} {
		require.Nil(t, open(t, content, 1<<20)[0])
	}
}

func TestItGivesUpWithoutRoom(t *testing.T) {
	content := encode(t, arrow.BinaryTypes.String, "["+strings.Repeat(`"`+strings.Repeat("x", 1000)+`",`, 999)+"null]")
	_, err := open(t, content, 500_000)[0].Next(1000)
	require.ErrorIs(t, err, ErrGaveUp)
	batch, err := open(t, content, 500_000)[0].Next(100)
	require.NoError(t, err)
	require.Equal(t, 100, batch.Len())
}

func TestDamagedPagesGiveSoundArraysOrNone(t *testing.T) {
	for _, dictionary := range []bool{false, true} {
		sound := encode(t, arrow.ListOf(arrow.BinaryTypes.Binary), `[["YQ==", null, "YWI="], null, [], ["YQ=="]]`, parquet.WithDictionaryDefault(dictionary))
		gaveUp := 0
		for bit := 4 * 8; bit < 8*(len(sound)-8-int(le.Uint32(sound[len(sound)-8:]))); bit++ {
			content := bytes.Clone(sound)
			content[bit/8] ^= 1 << (bit % 8)
			if batch, err := open(t, content, 1<<20)[0].Next(100); err != nil {
				gaveUp++
			} else {
				require.NoError(t, array.ValidateFull(batch), "bit %d", bit)
				require.Equal(t, 4, batch.Len(), "bit %d", bit)
			}
		}
		require.Greater(t, gaveUp, 100)
	}
}
