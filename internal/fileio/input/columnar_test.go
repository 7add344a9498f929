package input

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/pool"
)

func batchOf(t *testing.T, v arrow.DataType, rows string) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "v", Type: v, Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(t, err)
	return batch
}

func encode(t *testing.T, format string, batch arrow.RecordBatch) []byte {
	var out bytes.Buffer
	var w interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	var err error
	switch format {
	case formatParquet:
		w, err = pqarrow.NewFileWriter(batch.Schema(), &out, nil, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	case formatArrowFile:
		w, err = ipc.NewFileWriter(&out, ipc.WithSchema(batch.Schema()))
	default:
		w = ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()))
	}
	require.NoError(t, err)
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return out.Bytes()
}

// readFile hands use the column v.
func readFile(t *testing.T, name string, content []byte, use func(arrow.Field, arrow.Array)) error {
	require.NoError(t, os.WriteFile(name, content, 0o600))
	small := pool.Limits{Memory: pool.MinMemory, Threads: 1}
	in, err := Open(t.Context(), name, Options{Selection: Selection{Key: "id"}, Limits: small, TypeOf: func(string) arrow.DataType { return nil }})
	for i := 0; err == nil && i < len(in.Tasks); i++ {
		err = in.Tasks[i].Read(t.Context(), in.Schema, small.Share(), func(columns []arrow.Array) error {
			use(in.Schema.Field(1), columns[1])
			return nil
		})
	}
	return err
}

func TestJSONColumnsAreMarkedStrings(t *testing.T) {
	for _, storage := range []arrow.DataType{arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView} {
		for _, format := range []string{formatParquet, formatArrowFile, formatArrowStream} {
			if format == formatParquet && storage.ID() == arrow.STRING_VIEW {
				continue // which pqarrow does not write
			}
			text, err := extensions.NewJSONType(storage)
			require.NoError(t, err)
			v := arrow.StructOf(arrow.Field{Name: "raw", Type: arrow.BinaryTypes.Binary, Nullable: true}, arrow.Field{Name: "all", Type: arrow.ListOf(text), Nullable: true})
			content := encode(t, format, batchOf(t, v, `[{"id":1,"v":{"all":["{\"a\":1}",null]}}]`))
			var found string
			require.NoError(t, readFile(t, filepath.Join(t.TempDir(), "in"), content, func(field arrow.Field, column arrow.Array) {
				require.True(t, arrow.TypeEqual(field.Type, column.DataType(), arrow.CheckMetadata()))
				parts := field.Type.(*arrow.StructType).Fields()
				require.Empty(t, parts[0].Metadata.ToMap()[ipc.ExtensionTypeKeyName])
				require.Equal(t, jsonExtension, parts[1].Type.(*arrow.ListType).ElemField().Metadata.ToMap()[ipc.ExtensionTypeKeyName])
				items := column.(*array.Struct).Field(1).(*array.List).ListValues()
				require.Contains(t, []arrow.Type{arrow.STRING, arrow.LARGE_STRING}, items.DataType().ID())
				require.True(t, items.IsNull(1))
				found = items.ValueStr(0)
			}), "%s in %s", storage, format)
			require.Equal(t, `{"a":1}`, found)
		}
	}
}

func TestFlippedBitsCauseNoPanicAndNoHugeAllocation(t *testing.T) {
	const rows = `[{"id":1,"v":["a","more than twelve bytes"]},{"id":2}]`
	name := filepath.Join(t.TempDir(), "in")
	flip := func(sound []byte, from int, file func([]byte) []byte) {
		refused := 0
		for i := from; i < len(sound); i++ {
			content := bytes.Clone(sound)
			content[i] ^= 8 << (i / 4 % 4)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := readFile(t, name, file(content), func(arrow.Field, arrow.Array) {})
			runtime.ReadMemStats(&after)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(pool.MinMemory), "byte %d", i)
			if err != nil {
				refused++
				require.ErrorContains(t, err, name)
				require.NotRegexp(t, "runtime error|unexpectedly|too large", err.Error(), "byte %d", i)
			}
		}
		require.Greater(t, refused, len(sound)/10)
	}
	for _, format := range []string{formatParquet, formatArrowFile, formatArrowStream} {
		item := arrow.DataType(arrow.BinaryTypes.StringView)
		if format == formatParquet {
			item = arrow.BinaryTypes.String
		}
		batch := batchOf(t, arrow.ListOf(item), rows)
		sound := encode(t, format, batch)
		flip(sound, 8, func(content []byte) []byte { return content })
		if format == formatParquet {
			opened, err := file.NewParquetReader(bytes.NewReader(sound))
			require.NoError(t, err)
			schema, err := base64.StdEncoding.DecodeString(*opened.MetaData().KeyValueMetadata().FindValue("ARROW:schema"))
			require.NoError(t, err)
			flip(schema, 0, func(changed []byte) []byte {
				return bytes.Replace(sound, base64.StdEncoding.AppendEncode(nil, schema), base64.StdEncoding.AppendEncode(nil, changed), 1)
			})
		}
	}
}

func TestRowsThatWidenAreEachReadOnce(t *testing.T) {
	const narrow, rows = 10_000, 10_400
	b := array.NewRecordBuilder(memory.DefaultAllocator, batchOf(t, arrow.BinaryTypes.String, "[]").Schema())
	wide := strings.Repeat("x", 100_000)
	for i := range rows {
		b.Field(0).(*array.Int64Builder).Append(0)
		b.Field(1).(*array.StringBuilder).Append(wide[:max(i%7, i/narrow*(len(wide)-i%2))])
	}
	read := 0
	require.NoError(t, readFile(t, filepath.Join(t.TempDir(), "in"), encode(t, formatParquet, b.NewRecordBatch()), func(_ arrow.Field, column arrow.Array) {
		require.Less(t, len(column.(*array.String).ValueBytes()), 16<<20)
		for i := range column.Len() {
			require.Len(t, column.ValueStr(i), max(read%7, read/narrow*(len(wide)-read%2)))
			read++
		}
	}))
	require.Equal(t, rows, read)
}

func TestOnlyListsOfVaryingLengthGetTheNoteOnVectors(t *testing.T) {
	item := arrow.PrimitiveTypes.Float32
	// A fixed_shape_tensor is a fixed-size list too.
	for v, notes := range map[arrow.DataType]int{arrow.ListOf(item): 1, arrow.LargeListOf(item): 1, arrow.FixedSizeListOf(4, item): 0} {
		name := filepath.Join(t.TempDir(), "in")
		require.NoError(t, os.WriteFile(name, encode(t, formatArrowFile, batchOf(t, v, `[{"id":1,"v":[1,2,3,4]}]`)), 0o600))
		in, err := Open(t.Context(), name, Options{Limits: pool.Limits{Memory: pool.MinMemory, Threads: 1}, TypeOf: func(string) arrow.DataType { return nil }})
		require.NoError(t, err)
		require.Len(t, in.Notes, notes, "%s", v)
	}
}

func TestAPanicOverSoundInputIsNotCalledDamage(t *testing.T) {
	name := filepath.Join(t.TempDir(), "in")
	err := readFile(t, name, encode(t, formatArrowFile, batchOf(t, arrow.PrimitiveTypes.Int8, `[{"id":1}]`)), func(arrow.Field, arrow.Array) { panic("oops") })
	require.ErrorContains(t, err, name+`: reading its columns ["id" "v"] failed unexpectedly: oops`)
}

func TestJoinedArrowStreamsAreRefused(t *testing.T) {
	stream := encode(t, formatArrowStream, batchOf(t, arrow.PrimitiveTypes.Int8, `[{"id":1}]`))
	err := readFile(t, filepath.Join(t.TempDir(), "in"), bytes.Repeat(stream, 2), func(arrow.Field, arrow.Array) {})
	require.ErrorContains(t, err, "more bytes follow")
}

func TestThousandsOfColumnsAreReadInBands(t *testing.T) {
	one := batchOf(t, arrow.BinaryTypes.String, `[{"id": 1, "v": "a"}, {"id": 2}]`)
	fields, columns := one.Schema().Fields(), one.Columns()
	for i := range 2000 {
		fields, columns = append(fields, arrow.Field{Name: "c" + strconv.Itoa(i), Type: fields[0].Type}), append(columns, columns[0])
	}
	opened, err := file.NewParquetReader(bytes.NewReader(encode(t, formatParquet, array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 2))))
	require.NoError(t, err)
	p, leaves := &parquetFile{}, make([][]int, len(fields))
	p.FileReader, err = pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	require.NoError(t, err)
	for i := range leaves {
		leaves[i] = []int{i}
	}
	const share = 32 << 20
	require.Nil(t, p.bandsOf(leaves[:200], []int{0}, share))
	bands := p.bandsOf(leaves, []int{0}, share)
	require.Equal(t, slices.Concat(leaves...), slices.Concat(bands...))
	for _, band := range bands {
		require.Less(t, len(band)*leafReaderBytes, share/2)
	}
}
