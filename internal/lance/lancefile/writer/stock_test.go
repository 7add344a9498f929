package writer

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

var (
	firstSeed = flag.Int("seed", 0, "the first seed of the random tables")
	seeds     = flag.Int("seeds", 60, "how many random tables to try")
)

// A failure names its file, and a random table's file is named after its seed.
func TestStockLanceReadsOurFiles(t *testing.T) {
	dir := t.TempDir()
	pylance.Python(t, "testdata/judge.py", "make", dir, strconv.Itoa(*firstSeed), strconv.Itoa(*seeds))
	cases, err := filepath.Glob(filepath.Join(dir, "*.arrow"))
	require.NoError(t, err)
	files := 0
	for _, path := range cases {
		name := strings.TrimSuffix(path, ".arrow")
		batch := readBatch(t, path)
		s, err := schema.FromArrow(batch.Schema(), 3)
		require.NoError(t, err, name)
		for version := range strings.FieldsSeq(s.Metadata["versions"]) {
			f := fileMaker{t, name, s, lancefile.Version(version), rand.New(rand.NewPCG(xxh3.HashString(filepath.Base(name)), 0))}
			require.NoError(t, os.WriteFile(name+"@"+version+"@whole.lance", f.whole(batch), 0o666))
			files++
			if batch.NumRows() <= 5000 {
				require.NoError(t, os.WriteFile(name+"@"+version+"@joined.lance", f.joined(batch), 0o666))
				files++
			}
		}
	}
	report := string(pylance.Python(t, "testdata/judge.py", "check", dir))
	t.Log(report)
	require.Greater(t, files, *seeds)
	require.Contains(t, report, fmt.Sprintf("checked %d files", files))
}

func readBatch(t *testing.T, path string) arrow.RecordBatch {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	r, err := ipc.NewReader(bytes.NewReader(data))
	require.NoError(t, err, path)
	batch, err := r.Read()
	require.NoError(t, err, path)
	return batch
}

type fileMaker struct {
	t       *testing.T
	name    string
	schema  *schema.Schema
	version lancefile.Version
	random  *rand.Rand
}

// slices cuts batch at random, and may yield empty batches.
func (f fileMaker) slices(batch arrow.RecordBatch) (parts []arrow.RecordBatch) {
	for start, n := int64(0), batch.NumRows(); start < n; {
		end := min(n, start+f.random.Int64N(n+1))
		parts, start = append(parts, batch.NewSlice(start, end)), end
	}
	return parts
}

func (f fileMaker) fill(out *bytes.Buffer, batch arrow.RecordBatch, options Options) *Writer {
	w, err := New(out, f.schema, f.version, options)
	require.NoError(f.t, err, f.name)
	for _, part := range f.slices(batch) {
		require.NoError(f.t, w.Write(part), f.name)
	}
	return w
}

func (f fileMaker) whole(batch arrow.RecordBatch) []byte {
	var out bytes.Buffer
	w := f.fill(&out, batch, Options{})
	w.SetMetadata("extra", "entry")
	require.Equal(f.t, 1, w.AddGlobalBuffer([]byte("global")))
	summary, err := w.Close()
	require.NoError(f.t, err, f.name)
	require.Equal(f.t, batch.NumRows(), summary.Rows)
	require.EqualValues(f.t, out.Len(), summary.Size)
	return out.Bytes()
}

func (f fileMaker) joined(batch arrow.RecordBatch) []byte {
	var out bytes.Buffer
	var pieces []Piece
	for _, part := range f.slices(batch) {
		piece, err := f.fill(&out, part, Options{PageSize: 2000 << f.random.IntN(8)}).ClosePiece()
		require.NoError(f.t, err, f.name)
		pieces = append(pieces, piece)
	}
	sent, err := json.Marshal(pieces)
	require.NoError(f.t, err)
	var received []Piece
	require.NoError(f.t, json.Unmarshal(sent, &received))
	tail, err := Tail(f.schema, f.version, received, map[string]string{"extra": "entry"}, [][]byte{[]byte("global")})
	require.NoError(f.t, err, f.name)
	return append(out.Bytes(), tail...)
}
