package writer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

var (
	int64Type  = arrow.PrimitiveTypes.Int64
	structType = arrow.StructOf(arrow.Field{Name: "x", Type: int64Type, Nullable: true})
)

func schemaOf(t testing.TB, fields ...arrow.Field) *schema.Schema {
	s, err := schema.FromArrow(arrow.NewSchema(fields, nil), 0)
	require.NoError(t, err)
	return s
}

func batchOf(t testing.TB, f arrow.Field, values string) arrow.RecordBatch {
	column, _, err := array.FromJSON(memory.DefaultAllocator, f.Type, strings.NewReader(values))
	require.NoError(t, err)
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{f}, nil), []arrow.Array{column}, int64(column.Len()))
}

func open(t testing.TB, out io.Writer, version lancefile.Version, options Options, fields ...arrow.Field) *Writer {
	w, err := New(out, schemaOf(t, fields...), version, options)
	require.NoError(t, err)
	return w
}

func TestUnwritableSchemasAreRefused(t *testing.T) {
	tagged := func(key string) arrow.Metadata { return arrow.MetadataFrom(map[string]string{key: "true"}) }
	for want, c := range map[string]struct {
		version lancefile.Version
		field   arrow.Field
	}{
		`"0.1" cannot be written`:      {lancefile.Legacy, arrow.Field{Type: int64Type}},
		"2.1 cannot hold a map":        {lancefile.V21, arrow.Field{Type: arrow.MapOf(int64Type, int64Type)}},
		"fixed-size list of structs":   {lancefile.V22, arrow.Field{Type: arrow.FixedSizeListOf(2, structType)}},
		`"a.item": a struct without`:   {lancefile.V22, arrow.Field{Type: arrow.ListOf(arrow.StructOf())}},
		"utf8, nullable>[2] cannot be": {lancefile.V22, arrow.Field{Type: arrow.FixedSizeListOf(2, arrow.BinaryTypes.String)}},
		"blob columns":                 {lancefile.V22, arrow.Field{Type: arrow.BinaryTypes.LargeBinary, Metadata: tagged("lance-encoding:blob")}},
	} {
		c.field.Name = "a"
		_, err := New(io.Discard, schemaOf(t, c.field), c.version, Options{})
		require.ErrorContains(t, err, want)
	}
}

func TestUnwritableBatchesAreRefused(t *testing.T) {
	number := arrow.Field{Name: "a", Type: int64Type}
	record := arrow.Field{Name: "a", Type: structType, Nullable: true}
	for want, c := range map[string]struct {
		field arrow.Field
		batch arrow.RecordBatch
	}{
		"not nullable":              {number, batchOf(t, number, "[1, null]")},
		"cannot hold a null struct": {record, batchOf(t, record, "[null]")},
		"a batch has type int64":    {record, batchOf(t, number, "[1]")},
	} {
		w := open(t, io.Discard, lancefile.V20, Options{}, c.field)
		require.ErrorContains(t, w.Write(c.batch), want)
		_, err := w.Close()
		require.ErrorContains(t, err, want, "a failed file must not close")
	}
}

func TestSummaryListsTheStoredFields(t *testing.T) {
	for version, want := range map[lancefile.Version][]int32{lancefile.V20: {0, 1, 2, 3}, lancefile.V21: {2, 3}} {
		var out bytes.Buffer
		w := open(t, &out, version, Options{}, arrow.Field{Name: "a", Type: arrow.ListOf(structType)}, arrow.Field{Name: "b", Type: int64Type})
		var written []int32
		for _, c := range w.columns {
			written = append(written, c.path[len(c.path)-1].field.ID)
		}
		require.Equal(t, want, written)
		summary, err := w.Close()
		require.NoError(t, err)
		require.Equal(t, Summary{Size: int64(out.Len()), FieldIDs: want}, summary)
		_, err = w.Close()
		require.ErrorIs(t, err, errClosed)
	}
}

func TestBatchesMayBeReusedAndMemoryIsBounded(t *testing.T) {
	f := arrow.Field{Name: "a", Type: int64Type}
	write := func(reuse bool) []byte {
		var out bytes.Buffer
		w := open(t, &out, lancefile.V22, Options{Memory: 8000}, f)
		batch := batchOf(t, f, "["+strings.Repeat("1,-2,3,", 1500)+"4]")
		require.NoError(t, w.Write(batch))
		require.Len(t, w.columns[0].pages, 4)
		if reuse {
			clear(batch.Column(0).Data().Buffers()[1].Bytes())
		}
		_, err := w.Close()
		require.NoError(t, err)
		return out.Bytes()
	}
	require.Equal(t, write(false), write(true))
}

func TestADictionaryWithSmallKeysIsOnePageOrRefused(t *testing.T) {
	f := arrow.Field{Name: "a", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: int64Type}}
	write := func(step int) (*Writer, error) {
		w := open(t, io.Discard, lancefile.V22, Options{PageSize: 100}, f)
		for batch := range 2 {
			var numbers []string
			for i := range 128 {
				numbers = append(numbers, fmt.Sprint(step*batch+i))
			}
			require.NoError(t, w.Write(batchOf(t, f, "["+strings.Join(numbers, ",")+"]")))
		}
		_, err := w.Close()
		return w, err
	}
	w, err := write(0)
	require.NoError(t, err)
	require.Len(t, w.columns[0].pages, 1)
	_, err = write(1)
	require.ErrorContains(t, err, "129 values together, and int8 keys can number 128")
}

func TestWriteErrorsAreReported(t *testing.T) {
	r, out := io.Pipe()
	full := errors.New("disk full")
	require.NoError(t, r.CloseWithError(full))
	_, err := open(t, out, lancefile.V22, Options{}, arrow.Field{Name: "a", Type: int64Type}).Close()
	require.ErrorIs(t, err, full)
}

func TestTailRefusesForeignPieces(t *testing.T) {
	piece, err := open(t, io.Discard, lancefile.V22, Options{}, arrow.Field{Name: "a", Type: structType}).ClosePiece()
	require.NoError(t, err)
	_, err = Tail(schemaOf(t, arrow.Field{Name: "a", Type: structType}), lancefile.V20, []Piece{piece}, nil, nil)
	require.ErrorContains(t, err, "piece 0: it has 1 columns")
}

func BenchmarkIndexColumns(b *testing.B) {
	const rows, batchRows = 1 << 21, 8192
	r := rand.New(rand.NewPCG(1, 1))
	numbers := func(value func(i int64) int64) arrow.Array {
		builder := array.NewInt64Builder(memory.DefaultAllocator)
		for i := range int64(rows) {
			builder.Append(value(i))
		}
		return builder.NewArray()
	}
	sortedTexts := func(value func() string) arrow.Array {
		texts := make([]string, rows/2)
		for i := range texts {
			texts[i] = value()
		}
		slices.Sort(texts)
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.AppendValues(texts, nil)
		return builder.NewArray()
	}
	for name, column := range map[string]arrow.Array{
		"sorted":    numbers(func(i int64) int64 { return i * 1001 }),
		"signed":    numbers(func(i int64) int64 { return -i }),
		"runs":      numbers(func(i int64) int64 { return i / 5000 }),
		"addresses": numbers(func(int64) int64 { return r.Int64N(20)<<32 | r.Int64N(1<<20) }),
		"uuid":      sortedTexts(uuid.NewString),
		"names":     sortedTexts(func() string { return fmt.Sprintf("customer/%09d", r.IntN(1e8)) }),
		"labels":    sortedTexts(func() string { return fmt.Sprint("label", r.IntN(50)) }),
	} {
		b.Run(name, func(b *testing.B) {
			fields := []arrow.Field{{Name: "a", Type: column.DataType()}}
			batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), []arrow.Array{column}, int64(column.Len()))
			for b.Loop() {
				w := open(b, io.Discard, lancefile.V22, Options{}, fields...)
				for start := int64(0); start < batch.NumRows(); start += batchRows {
					require.NoError(b, w.Write(batch.NewSlice(start, start+batchRows)))
				}
				_, err := w.ClosePiece()
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*column.Len()), "ns/value")
		})
	}
}
