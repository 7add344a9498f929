package reader

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc20pb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var (
	seed      = flag.Uint64("seed", 1, "seed of the random files and reads")
	corpusDir = flag.String("corpus", "", "folder in which to keep the files that stock Lance writes, and reuse them")
)

// writeCorpus has stock Lance write files of one column each, and returns their paths.
func writeCorpus(t testing.TB, rows, randomSchemas int) []string {
	dir := *corpusDir
	if dir == "" {
		dir = t.TempDir()
	}
	if existing, _ := os.ReadDir(dir); len(existing) == 0 {
		pylance.Python(t, "testdata/corpus.py", dir, strconv.FormatUint(*seed, 10), strconv.Itoa(rows), strconv.Itoa(randomSchemas))
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.lance"))
	require.NoError(t, err)
	return files
}

// sample is a file, and the batches that stock Lance reads from it.
type sample struct {
	data   []byte
	field  arrow.Field
	chunks []arrow.Array
	rows   int64
}

func loadSample(t testing.TB, path string) sample {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := os.Open(strings.TrimSuffix(path, ".lance") + ".arrow")
	require.NoError(t, err)
	defer file.Close()
	stream, err := ipc.NewReader(file)
	require.NoError(t, err)
	s := sample{data: data, field: stream.Schema().Field(0)}
	for stream.Next() {
		stream.RecordBatch().Retain()
		s.chunks, s.rows = append(s.chunks, stream.RecordBatch().Column(0)), s.rows+stream.RecordBatch().NumRows()
	}
	require.NoError(t, stream.Err())
	return s
}

// requireRows compares the rows in the ranges with got.
func (s sample) requireRows(t testing.TB, ranges []lancefile.Range, got arrow.Array) {
	t.Helper()
	require.NoError(t, array.ValidateFull(got))
	var at int64
	for _, r := range ranges {
		var first int64
		for _, chunk := range s.chunks {
			if from, to := max(r.Start-first, 0), min(r.End-first, int64(chunk.Len())); from < to {
				requireSame(t, array.NewSlice(chunk, from, to), got, at)
				at += to - from
			}
			first += int64(chunk.Len())
		}
	}
	require.EqualValues(t, at, got.Len())
}

// requireSame goes by the values alone, since equal dictionary arrays can differ in their keys.
func requireSame(t testing.TB, want, got arrow.Array, at int64) {
	t.Helper()
	part := array.NewSlice(got, at, at+int64(want.Len()))
	defer part.Release()
	// A member is read on its own too, so its nulls count even under a null struct.
	if members, ok := want.(*array.Struct); ok && part.DataType().ID() == arrow.STRUCT {
		for i := range members.NumField() {
			if members.Field(i).DataType().ID() != arrow.DICTIONARY { // whose null may be a key or a value
				require.Equal(t, members.Field(i).NullN(), part.(*array.Struct).Field(i).NullN())
			}
		}
	}
	if array.Equal(want, part) {
		return
	}
	require.Equal(t, want.DataType().String(), part.DataType().String())
	for i := range want.Len() {
		wantText, wantErr := json.Marshal(want.GetOneForMarshal(i))
		gotText, gotErr := json.Marshal(part.GetOneForMarshal(i))
		if wantErr != nil || gotErr != nil || string(wantText) != string(gotText) {
			t.Fatalf("value %d is %.300s (%v), and should be %.300s (%v)", at+int64(i), gotText, gotErr, wantText, wantErr)
		}
	}
}

func randomRanges(random *rand.Rand, rows int64) (ranges []lancefile.Range) {
	longest, widestGap := 1+rows>>random.IntN(10), 2+rows>>random.IntN(7)
	for at := random.Int64N(widestGap); at < rows; at += random.Int64N(widestGap) {
		ranges = append(ranges, lancefile.Range{Start: at, End: min(rows, at+1+random.Int64N(longest))})
		at = ranges[len(ranges)-1].End
	}
	return ranges
}

func TestReadsWhatStockLanceWrites(t *testing.T) {
	t.Logf("seed %d", *seed)
	files, seen := writeCorpus(t, 3000, 60), map[string]bool{}
	for i, path := range files {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".lance"), func(t *testing.T) {
			s, random := loadSample(t, path), rand.New(rand.NewPCG(*seed, uint64(i)))
			for _, remote := range []bool{false, true} {
				mem := memory.NewCheckedAllocator(dirtyAllocator{})
				f, err := openBytes(t, &memoryFile{data: s.data}, remote, Options{Allocator: mem})
				require.NoError(t, err)
				requireSample(t, f, s, random)
				noteEncodings(t, f, seen)
				mem.AssertSize(t, 0)
			}
		})
	}
	t.Run("coverage", func(t *testing.T) {
		for version, names := range expectedEncodings {
			for name := range strings.FieldsSeq(expectedTypes + names) {
				if !seen[string(version)+" "+name] {
					t.Errorf("no file of version %s has %s", version, name)
				}
			}
		}
	})
	t.Run("corruption", func(t *testing.T) { testCorruption(t, files) })
}

func requireSample(t *testing.T, f *File, s sample, random *rand.Rand) {
	require.Equal(t, s.rows, f.Rows())
	for _, ranges := range [][]lancefile.Range{{{End: s.rows}}, nil, randomRanges(random, s.rows), randomRanges(random, s.rows)} {
		batch, err := f.Read(t.Context(), ranges)
		require.NoError(t, err)
		s.requireRows(t, ranges, batch.Column(0))
		batch.Release()
	}
	c, err := f.Column(f.Schema().Fields[0], nil)
	require.NoError(t, err)
	var rows, bytes int64
	for _, e := range c.Extents() {
		require.Equal(t, rows, e.Rows.Start)
		rows, bytes = e.Rows.End, bytes+e.Bytes
	}
	require.Equal(t, s.rows, rows)
	if f.Version() != lancefile.Legacy {
		require.LessOrEqual(t, bytes, int64(len(s.data)))
	}
}

// expectedTypes guards against a corpus that stock Lance mostly refuses to write.
const expectedTypes = `NULL BOOL FLOAT16 TIMESTAMP DECIMAL256 FIXED_SIZE_BINARY STRING LARGE_BINARY DICTIONARY
	FIXED_SIZE_LIST LIST LARGE_LIST LIST>STRUCT STRUCT>STRUCT `

const structuralEncodings = `mini_block full_zip constant mini_block.rep mini_block.def mini_block.dictionary
	values.flat values.variable values.inline_packing values.fsst values.run_length values.byte_split
	values.compressed values.fixed_list values.packed_struct fixed_list.has_validity items.repeated
	def.out_of_line_packing def.inline_packing def.flat dictionary.variable dictionary.flat
	full_zip.rep_bits full_zip.def_bits full_zip.length_bits full_zip.value_bits LZ4 ZSTD `

// expectedEncodings names fields of the page descriptions, alone or after their parent.
var expectedEncodings = map[lancefile.Version]string{
	lancefile.Legacy: "",
	lancefile.V20:    "flat nullable.none nullable.some nullable.all fixed_list list struct binary dictionary packed_struct flat.compression",
	lancefile.V21:    structuralEncodings + "blob",
	lancefile.V22: structuralEncodings + `values.variable_struct constant.value constant.def def.run_length
		dictionary.compressed mini_block.wide_chunks MAP FIXED_SIZE_LIST>STRUCT`,
}

func noteEncodings(t *testing.T, f *File, seen map[string]bool) {
	note := func(name string) { seen[string(f.version)+" "+name] = true }
	for field := range f.Schema().All() {
		note(field.Type.ID().String())
		if len(field.Children) > 0 {
			note(field.Type.ID().String() + ">" + field.Children[0].Type.ID().String())
		}
	}
	c, _ := f.format.(*container)
	for i := 0; c != nil && i < len(c.columns); i++ {
		pages, err := c.pages(int32(i))
		require.NoError(t, err)
		for _, page := range pages {
			var m proto.Message = &enc21pb.Layout{}
			if f.version == lancefile.V20 {
				m = &enc20pb.Array{}
			}
			require.NoError(t, page.Describe(m))
			noteFields(m.ProtoReflect(), "", note)
		}
	}
}

func noteFields(m protoreflect.Message, parent string, note func(string)) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		name := string(field.Name())
		note(name)
		note(parent + "." + name)
		switch {
		case field.IsList():
		case field.Message() != nil:
			noteFields(value.Message(), name, note)
		case field.Enum() != nil:
			note(string(field.Enum().Values().ByNumber(value.Enum()).Name()))
		}
		return true
	})
}
