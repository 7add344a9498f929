package lance_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/internal/testutil/objectstore"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
)

// python is a running testdata/stock.py. Tests take turns with stock Lance so
// often that a process for each turn would take minutes.
type python struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

func startPython() (*python, error) {
	p := &python{cmd: exec.Command(pylance.Interpreter(), "-B", "testdata/stock.py")}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), "LANCE_LOG=error", "AWS_EC2_METADATA_DISABLED=true"), os.Stderr
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if p.requests, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	p.answers = json.NewDecoder(out)
	if err := p.cmd.Start(); err != nil {
		return nil, fmt.Errorf("this test needs stock Lance; run `make venv` first: %w", err)
	}
	return p, nil
}

func (p *python) stop() {
	_ = p.requests.Close()
	_ = p.cmd.Wait()
}

func (p *python) run(uri string, options map[string]string, code string) (json.RawMessage, error) {
	if err := json.NewEncoder(p.requests).Encode(map[string]any{"uri": uri, "options": options, "code": code}); err != nil {
		return nil, err
	}
	var answer struct {
		Value json.RawMessage
		Error string
	}
	if err := p.answers.Decode(&answer); err != nil {
		return nil, err
	}
	if answer.Error != "" {
		return nil, fmt.Errorf("%s\n%s", code, answer.Error)
	}
	return answer.Value, nil
}

// sharedPython ends by itself when the tests do, and its input closes.
var sharedPython = sync.OnceValues(startPython)

// fixture is a table that both we and stock Lance work on.
type fixture struct {
	testing.TB
	uri     string
	options map[string]string
	mem     *memory.CheckedAllocator
}

func fixtureAt(t testing.TB, uri string) *fixture {
	f := &fixture{TB: t, uri: uri, mem: memory.NewCheckedAllocator(memory.DefaultAllocator)}
	t.Cleanup(func() { f.mem.AssertSize(t, 0) })
	return f
}

func fixtureOnS3(t testing.TB) *fixture {
	bucket := objectstore.S3(t)
	f := fixtureAt(t, bucket.URI+"/table.lance")
	f.options = bucket.Options
	return f
}

// newFixture runs each piece of code on a table that does not exist yet.
func newFixture(t testing.TB, code ...string) *fixture {
	f := fixtureAt(t, filepath.Join(t.TempDir(), "table.lance"))
	for _, c := range code {
		f.stock("%s", c)
	}
	return f
}

// interceptCommits lets a test act around the creation of each manifest.
func (f *fixture) interceptCommits(around func(create func() error) error) {
	root, err := store.Parse(f.uri, f.options)
	require.NoError(f, err)
	f.Cleanup(storetest.Intercept(root, func(op *storetest.Op, proceed func() error) error {
		if op.Kind == storetest.OpPutIfAbsent {
			return around(proceed)
		}
		return proceed()
	}))
}

func (f *fixture) try(code string) (json.RawMessage, error) {
	p, err := sharedPython()
	require.NoError(f, err)
	return p.run(f.uri, f.options, code)
}

// stock runs Python code in which t is the table, and returns its value as JSON.
func (f *fixture) stock(format string, args ...any) json.RawMessage {
	f.Helper()
	value, err := f.try(fmt.Sprintf(format, args...))
	require.NoError(f, err)
	return value
}

func ask[T any](f *fixture, format string, args ...any) (value T) {
	f.Helper()
	require.NoError(f, json.Unmarshal(f.stock(format, args...), &value))
	return value
}

// literal spells a list of numbers or plain strings in Python.
func literal[T any](values []T) string {
	if values == nil {
		return "None"
	}
	text, _ := json.Marshal(values)
	return string(text)
}

func (f *fixture) open(options ...lance.Option) *lance.Table {
	f.Helper()
	table, err := lance.Open(f.Context(), f.uri, append(options, lance.WithAllocator(f.mem), lance.WithStorageOptions(f.options))...)
	require.NoError(f, err)
	return table
}

// each visits the batches of a scan, and returns its error.
func each(t testing.TB, table *lance.Table, options lance.ScanOptions, visit func(arrow.RecordBatch)) error {
	rows, err := table.Scan(t.Context(), options)
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		visit(rows.RecordBatch())
	}
	return rows.Err()
}

// numbers returns the values of one 64-bit column.
func numbers(t testing.TB, table *lance.Table, column string, options lance.ScanOptions) (values []uint64) {
	options.Columns = []string{column}
	require.NoError(t, each(t, table, options, func(batch arrow.RecordBatch) {
		values = append(values, arrow.GetValues[uint64](batch.Column(0).Data(), 1)...)
	}))
	return values
}

// requireSameScan compares our scan of table with stock Lance's of the same version.
func (f *fixture) requireSameScan(table *lance.Table, options lance.ScanOptions) {
	f.Helper()
	columns := options.Columns
	if columns == nil {
		for _, field := range table.Schema().Fields() {
			options.Columns = append(options.Columns, field.Name)
		}
	}
	options.Columns = append(options.Columns, lance.RowID, lance.RowAddress)
	rows, err := table.Scan(f.Context(), options)
	require.NoError(f, err)
	defer rows.Release()
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(rows.Schema()))
	var count int64
	for rows.Next() {
		require.NoError(f, w.Write(rows.RecordBatch()))
		count += rows.RecordBatch().NumRows()
	}
	require.NoError(f, rows.Err())
	require.NoError(f, w.Close())
	require.Equal(f, count, table.CountRows())
	path := filepath.Join(f.TempDir(), "scan.arrows")
	require.NoError(f, os.WriteFile(path, stream.Bytes(), 0o600))
	f.stock("t.check_scan(%q, %d, %s)", path, table.Version(), literal(columns))
}

var rowSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "key", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
}, nil)

// rows is the twin of the function of that name in stock.py.
func rows(start, end int64) array.RecordReader {
	b := array.NewRecordBuilder(memory.DefaultAllocator, rowSchema)
	for i := start; i < end; i++ {
		b.Field(0).(*array.Int64Builder).Append(i)
		b.Field(1).(*array.Int64Builder).Append(10 * i)
		b.Field(2).(*array.StringBuilder).Append(fmt.Sprint("row ", i))
	}
	r, _ := array.NewRecordReader(rowSchema, []arrow.RecordBatch{b.NewRecordBatch()})
	return r
}

// files lists a folder of the table.
func (f *fixture) files(folder string) []string {
	names, err := filepath.Glob(filepath.Join(f.uri, folder, "*"))
	require.NoError(f, err)
	return names
}
