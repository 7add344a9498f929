package input

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/lancebeam/lancebeam/internal/base/pool"
)

var limits = pool.Limits{Memory: 1 << 30, Threads: 1}

// open looks at a file whose key is id, and whose columns all have one type.
func open(t *testing.T, content []byte, typ arrow.DataType, text TextOptions) *Input {
	name := filepath.Join(t.TempDir(), "input")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	in, err := Open(t.Context(), name, Options{
		Selection: Selection{Key: "id"}, Limits: limits, Text: text,
		TypeOf: func(string) arrow.DataType { return typ },
	})
	require.NoError(t, err)
	return in
}

func TestTheRowsOfTextAreEstimated(t *testing.T) {
	const rows = 100_000 // more than are sampled
	for header, line := range map[string]string{"id,a,b\n": "%06d,\"x\",1.5\r\n", "": `{"id": "%06d", "a long name": 1}` + "\n"} {
		text := []byte(header)
		for _, id := range rand.New(rand.NewPCG(1, 1)).Perm(rows) {
			text = fmt.Appendf(text, line, id)
		}
		require.InEpsilon(t, rows, open(t, text, arrow.BinaryTypes.String, TextOptions{}).Rows, 0.01, line)

		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(text)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		encoder, err := zstd.NewWriter(nil)
		require.NoError(t, err)
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
		require.NoError(t, err)
		for form, content := range map[string][]byte{"gzip": zipped.Bytes(), "zstd": encoder.EncodeAll(text, nil), "utf-16": wide} {
			require.InEpsilon(t, rows, open(t, content, arrow.BinaryTypes.String, TextOptions{}).Rows, 0.2, "%s of %s", form, line)
		}
	}
}

// readValue reads text as the only value of a column.
func readValue(t *testing.T, text string, v arrow.DataType, options TextOptions) (value any, _ error) {
	in := open(t, []byte("id,v\n,"+text), v, options)
	err := in.Tasks[0].Read(t.Context(), in.Schema, limits.Share(), func(columns []arrow.Array) error {
		value = columns[1].(interface{ ValueAsAny(int) any }).ValueAsAny(0)
		return nil
	})
	return value, err
}

func TestValuesAtTheLimitsOfTheirTypes(t *testing.T) {
	types := arrow.FixedWidthTypes
	for _, c := range []struct {
		text string
		t    arrow.DataType
		want any // nil for a misfit
	}{
		{"0.3", types.Float16, float16.FromBits(0x34cd)},
		{"-1e-5", types.Float16, float16.FromBits(0x80a8)},
		{"65520", types.Float16, nil},
		{"3.4028235e38", arrow.PrimitiveTypes.Float32, float32(math.MaxFloat32)},
		{"3.5e38", arrow.PrimitiveTypes.Float32, nil},
		{"2000ms", types.Duration_s, arrow.Duration(2)},
		{"1500ms", types.Duration_s, nil},
		{"1:00:00.125", types.Time32ms, arrow.Time32(3_600_125)},
		{"1:00:00.1255", types.Time32ms, nil},
		{"0:00:00.1234567890", types.Time64ns, arrow.Time64(123_456_789)},
		{"0:00:00.1234567891", types.Time64ns, nil},
		{"0930", types.Time64us, nil},
		{"1m0.5s", types.Duration_ms, arrow.Duration(60_500)},
		{"1.0000000001s", types.Duration_s, nil},
		{"1970-01-01 00:00-00:30", types.Timestamp_s, arrow.Timestamp(1800)},
		{"1970-01-01 00:00+00:60", types.Timestamp_s, nil},
		{"1970-01-01 00:00-24", types.Timestamp_s, nil},
		{"1.00048828125", types.Float16, float16.FromBits(0x3c00)},
		{"-1.00048828125000000001", types.Float16, float16.FromBits(0xbc01)},
		{"65519.9999999999999999", types.Float16, float16.FromBits(0x7bff)},
	} {
		value, err := readValue(t, c.text, c.t, TextOptions{})
		if c.want == nil {
			require.ErrorContains(t, err, "does not fit", c.text)
		} else {
			require.NoError(t, err, c.text)
			require.Equal(t, c.want, value, c.text)
		}
	}
}

func TestNaNHasTheUsualBits(t *testing.T) {
	value, err := readValue(t, "nan", arrow.PrimitiveTypes.Float64, TextOptions{})
	require.NoError(t, err)
	require.Equal(t, uint64(0x7ff8000000000000), math.Float64bits(value.(float64)))
}

func TestHalfASurrogatePairIsRefused(t *testing.T) {
	for _, escaped := range []string{`\ud83d`, `a\uDE00`, `\ud83d\ud83d\ude00`, `\\\ud83d\n`} {
		_, _, err := readAll(t, `{"id":1,"v":"`+escaped+`"}`, TextOptions{})
		require.ErrorContains(t, err, "surrogate pair", escaped)
	}
	c, ok := parseJSON(`"\ufffd\uD83D\ude00\\ud83d"`)
	require.True(t, ok)
	require.Equal(t, "\uFFFD\U0001F600\\ud83d", c.text)
}

func TestANestedFieldMayNotComeTwice(t *testing.T) {
	record := arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8})
	err := style{}.add(array.NewBuilder(memory.DefaultAllocator, record), cell{kind: bare, text: `{"a": 1, "a": 2}`})
	require.ErrorContains(t, err, `two values are called "a"`)
}

func TestTextIsCheckedAgainstTheEncodingThatWasNamed(t *testing.T) {
	for _, c := range []struct{ encoding, stored, want string }{
		{"UTF8", "caf\xe9", ""},
		{"UTF8", "\uFFFD", "\uFFFD"},
		{"shift_jis", "\x93\xfa\x96\x7b", "日本"},
		{"shift_jis", "a\xffb", ""},
		{"windows-1253", "a\xaab", ""},
		{"gb18030", "\x84\x31\xa4\x37", "\uFFFD"},
	} {
		value, err := readValue(t, c.stored, arrow.BinaryTypes.String, TextOptions{Encoding: c.encoding})
		if c.want == "" {
			require.ErrorIs(t, err, errEncoding, c.encoding)
		} else {
			require.NoError(t, err, c.encoding)
			require.Equal(t, c.want, value, c.encoding)
		}
	}
}
