package transforms_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // the only runner that opens no port
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

func TestOtherWritersDuringAMergeOfColumns(t *testing.T) {
	conflicts := map[string][]string{"new": {"hidden compaction", "column added"}, "old": {"hidden compaction"}}
	ctx, folder := t.Context(), t.TempDir()
	pylance.Python(t, "testdata/columns.py", folder, "make")
	paths, err := filepath.Glob(folder + "/*/*")
	require.NoError(t, err)
	require.Len(t, paths, 24)
	jobs := map[string]*transforms.ColumnsJob{}
	for _, path := range paths {
		table, err := lanceio.Open(ctx, path)
		require.NoError(t, err)
		options := columns.Options{On: "id", Update: filepath.Base(filepath.Dir(path)) == "old"}
		jobs[path], err = transforms.PrepareColumns(ctx, table, columns.Input{URI: filepath.Dir(path) + ".parquet"}, options, job.Options{})
		require.NoError(t, err)
		// Old files stay readable here, as they would for a job that has read them already.
		require.NoError(t, os.CopyFS(path+".data", os.DirFS(path+"/data")))
	}
	pylance.Python(t, "testdata/columns.py", folder, "race")
	for path, merge := range jobs {
		old, _ := filepath.Glob(path + ".data/*")
		for _, file := range old {
			require.NoError(t, os.Rename(file, filepath.Join(path, "data", filepath.Base(file))))
		}
		p, s := beam.NewPipelineWithRoot()
		merge.Apply(s)
		_, err := direct.Execute(ctx, p)
		if _, err = merge.Finish(ctx, err); slices.Contains(conflicts[filepath.Base(filepath.Dir(path))], filepath.Base(path)) {
			require.ErrorIs(t, err, lanceio.ErrConflict, path)
			continue
		}
		require.NoError(t, err, path)
		require.NoError(t, os.WriteFile(path+".merged", nil, 0o600))
	}
	pylance.Python(t, "testdata/columns.py", folder, "check")
}

var lengthSchema = arrow.NewSchema([]arrow.Field{
	{Name: lanceio.RowAddress, Type: arrow.PrimitiveTypes.Uint64},
	{Name: "letters", Type: arrow.PrimitiveTypes.Int64},
}, nil)

func init() { register.Function1x1(countLetters) }

func countLetters(batch transforms.Batch) transforms.Batch {
	names, letters := batch.Column(1).(*array.String), array.NewInt64Builder(memory.DefaultAllocator)
	for i := range names.Len() {
		letters.Append(int64(len(names.Value(i))))
	}
	return transforms.Batch{RecordBatch: array.NewRecordBatch(lengthSchema, []arrow.Array{batch.Column(0), letters.NewArray()}, batch.NumRows())}
}

func TestAComputedMergeCommitsUnderItsID(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	table, err := createPeople(folder)
	require.NoError(t, err)
	merge, err := transforms.PrepareComputedColumns(ctx, table, lengthSchema, columns.Options{On: lanceio.RowAddress, Pinned: true}, job.Options{})
	require.NoError(t, err)
	p, s := beam.NewPipelineWithRoot()
	names, err := transforms.Read(s, table, splits.Options{Columns: []string{lanceio.RowAddress, "name"}})
	require.NoError(t, err)
	merge.Apply(s, beam.ParDo(s, countLetters, names))
	_, err = direct.Execute(ctx, p)
	_, err = merge.Finish(ctx, err)
	require.NoError(t, err)
	const newest = "import lance, sys; t = lance.dataset(sys.argv[1]); print(t.read_transaction(t.version).uuid)"
	require.Equal(t, merge.ID()+"\n", string(pylance.Python(t, "-c", newest, table.URI())))
}

func ExamplePrepareComputedColumns() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(folder)) }()
	table, err := createPeople(folder)
	check(err)

	merge, err := transforms.PrepareComputedColumns(ctx, table, lengthSchema, columns.Options{On: lanceio.RowAddress, Pinned: true}, job.Options{})
	check(err)
	p, s := beam.NewPipelineWithRoot()
	names, err := transforms.Read(s, table, splits.Options{Filter: "age < 40", Columns: []string{lanceio.RowAddress, "name"}})
	check(err)
	merge.Apply(s, beam.ParDo(s, countLetters, names))
	_, err = direct.Execute(ctx, p)
	_, err = merge.Finish(ctx, err)
	check(err)

	table, err = table.Latest(ctx)
	check(err)
	p, s = beam.NewPipelineWithRoot()
	merged, err := transforms.Read(s, table, splits.Options{Filter: "letters > 0", Columns: []string{"name", "letters"}})
	check(err)
	beam.ParDo0(s, printBatch, merged)
	_, err = direct.Execute(ctx, p)
	check(err)
	// Output:
	// ["Alice" "Bob"] [5 3]
}
