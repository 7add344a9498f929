package transforms_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/transforms"
)

var keyIndex = index.Options{Column: "key", Type: "btree"}

// stockTable is a table of four fragments that stock Lance works on.
type stockTable struct {
	*testing.T
	dir string
}

func newStockTable(t *testing.T) stockTable {
	table := stockTable{t, t.TempDir()}
	table.do("create()")
	return table
}

func (s stockTable) copy(t *testing.T) stockTable {
	copied := stockTable{t, t.TempDir()}
	require.NoError(t, os.CopyFS(copied.dir, os.DirFS(s.dir)))
	return copied
}

func (s stockTable) do(statement string) { pylance.Python(s, "testdata/stock.py", s.dir, statement) }

func (s stockTable) open() *lanceio.Table {
	table, err := lanceio.Open(s.Context(), s.dir)
	require.NoError(s, err)
	return table
}

// buildDuring launches a build, lets another writer go first, and then runs it.
func (s stockTable) buildDuring(options index.Options, meanwhile func()) (index.Summary, error) {
	prepared, err := transforms.PrepareIndex(s.Context(), s.open(), options, job.Options{})
	require.NoError(s, err)
	meanwhile()
	return prepared.Finish(s.Context(), runDirect(s.Context(), prepared))
}

func runDirect(ctx context.Context, prepared *transforms.IndexJob) error {
	p, root := beam.NewPipelineWithRoot()
	prepared.Apply(root)
	direct, err := runner.Named("direct")
	if err != nil {
		return err
	}
	return direct.Run(ctx, p, prepared.ID())
}

func (s stockTable) indexFolders() []string {
	folders, err := filepath.Glob(filepath.Join(s.dir, "_indices", "*"))
	require.NoError(s, err)
	return folders
}

func TestOtherWritersDuringABuild(t *testing.T) {
	base := newStockTable(t)
	for _, c := range []struct {
		name, meanwhile, coverage string
		conflict                  bool
		refusal                   string
	}{
		{name: "append", meanwhile: "append()", coverage: "[[0, 1, 2, 3]]"},
		{name: "delete and update", meanwhile: "ds.delete('id % 2 = 0'); ds.update({'key': '777'}, 'id < 9')", coverage: "[[0, 1, 2, 3]]"},
		{name: "column rewritten", meanwhile: "rewrite_fragment_1()", coverage: "[[0, 2, 3]]"},
		{name: "appends and clean-up", meanwhile: "append(); append(); clean_up()", coverage: "[[0, 1, 2, 3]]"},
		{name: "compaction", meanwhile: "ds.optimize.compact_files()", conflict: true},
		{name: "same index", meanwhile: "ds.create_scalar_index('key', 'BTREE')", conflict: true},
		{name: "same index and clean-up", meanwhile: "ds.create_scalar_index('key', 'BTREE'); clean_up()", conflict: true},
		{name: "column dropped", meanwhile: "ds.drop_columns(['key'])", refusal: "dropped"},
		{name: "overwrite", meanwhile: "tables.write(path, tables.rows(4000, 1), 4, mode='overwrite')", refusal: "overwr"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			table := base.copy(t)
			var theirs uint64
			var folders []string
			summary, err := table.buildDuring(keyIndex, func() {
				table.do(c.meanwhile)
				theirs, folders = table.open().Version(), table.indexFolders()
			})
			if c.coverage != "" {
				require.NoError(t, err)
				require.Equal(t, theirs+1, summary.Version)
				require.NoDirExists(t, filepath.Join(table.dir, "_lancebeam"))
				table.do("expect(" + c.coverage + ")")
				return
			}
			if c.conflict {
				require.ErrorIs(t, err, lanceio.ErrConflict)
			} else {
				require.ErrorContains(t, err, c.refusal)
				require.NoDirExists(t, filepath.Join(table.dir, "_lancebeam"))
			}
			require.Equal(t, theirs, table.open().Version())
			require.Equal(t, folders, table.indexFolders())
		})
	}
}

func TestARebuildKeepsADisjointSegmentAddedMeanwhile(t *testing.T) {
	table := newStockTable(t)
	_, err := build.Index(t.Context(), table.open(), keyIndex, job.Options{})
	require.NoError(t, err)
	summary, err := table.buildDuring(keyIndex, func() {
		table.do("append()")
		_, err := build.Index(t.Context(), table.open(), index.Options{Name: "key_idx", Incremental: true}, job.Options{})
		require.NoError(t, err)
	})
	require.NoError(t, err)
	require.Equal(t, 1, summary.Replaced)
	table.do("expect([[0, 1, 2, 3], [4]])")
}

func TestARerunAfterCompactionRedoesOnlyTheMovedFragments(t *testing.T) {
	table := stockTable{t, t.TempDir()}
	table.do("tables.write(path, tables.rows(120_000), 2); append(); append()")
	_, err := table.buildDuring(index.Options{Column: "key", Type: "btree", NumSegments: 4}, func() {
		table.do("ds.optimize.compact_files(target_rows_per_fragment=1000)")
	})
	require.ErrorIs(t, err, lanceio.ErrConflict)

	summary, err := table.buildDuring(index.Options{Column: "key", Type: "btree", NumSegments: 3}, func() {})
	require.NoError(t, err)
	require.Equal(t, [2]int64{120_000, 200}, [2]int64{summary.RowsResumed, summary.RowsRead})
	require.NoDirExists(t, filepath.Join(table.dir, "_lancebeam"))
	table.do("expect([[0], [1], [4]])")
}

func TestARunnersNilErrorIsNoProofOfSuccess(t *testing.T) {
	table := newStockTable(t)
	prepared, err := transforms.PrepareIndex(t.Context(), table.open(), keyIndex, job.Options{})
	require.NoError(t, err)
	_, err = prepared.Finish(t.Context(), nil)
	require.ErrorContains(t, err, "cancelled or drained")

	require.Error(t, runDirect(t.Context(), prepared), "a straggler must not commit")
	require.Equal(t, uint64(1), table.open().Version())
	require.NoDirExists(t, filepath.Join(table.dir, "_lancebeam"))
}
