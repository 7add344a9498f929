package pipelines_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/pipelines"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/write"
)

// firstVersion is the version that testdata/stock.py leaves a table at.
const firstVersion = 3

// site is a folder with a table, an input, and whatever a job makes of them.
type site string

type testJob struct {
	name string
	// commits is the number of versions that a run adds, and outputs its new index
	// folders and data files.
	commits uint64
	outputs int
	run     func(ctx context.Context, table *lanceio.Table, s site) error
}

var jobs = []testJob{
	indexJob(index.Options{Type: "btree", Column: "key", NumSegments: 2}),
	indexJob(index.Options{Type: "zonemap", Column: "key", NumSegments: 1}),
	indexJob(index.Options{Type: "bitmap", Column: "key", NumSegments: 1}),
	indexJob(index.Options{Type: "ivf_pq", Column: "v", NumSegments: 1, Settings: index.Settings{NumPartitions: 2, NumSubVectors: 4, NumBits: 4}}),
	{"mergecolumns", 1, 2, mergeColumns},
	{"compact", 1, 2, compactTable},
	{"load", 1, 1, load},
	{"verify", 0, 0, verify},
	{"export", 0, 0, export},
}

func indexJob(options index.Options) testJob {
	return testJob{options.Type, 1, options.NumSegments, func(ctx context.Context, table *lanceio.Table, _ site) error {
		summary, err := pipelines.BuildIndex(ctx, table, options, pipelines.Options{})
		return checkReport(err, summary.Committed && summary.Version == table.Version()+1, summary)
	}}
}

func mergeColumns(ctx context.Context, table *lanceio.Table, s site) error {
	summary, err := pipelines.MergeColumns(ctx, table, columns.Input{URI: s.path("input.parquet")}, columns.Options{On: "id"}, pipelines.Options{})
	return checkReport(err, summary.Version == table.Version()+1, summary)
}

func load(ctx context.Context, table *lanceio.Table, s site) error {
	summary, err := pipelines.Load(ctx, table, columns.Input{URI: s.path("more")}, write.Options{Mode: write.Append}, pipelines.Options{})
	return checkReport(err, summary.Committed && summary.Version == firstVersion+1, summary)
}

func compactTable(ctx context.Context, table *lanceio.Table, _ site) error {
	summary, err := pipelines.Compact(ctx, table, compact.Options{}, pipelines.Options{})
	return checkReport(err, summary.Committed == (len(table.Fragments()) > 1), summary)
}

func verify(ctx context.Context, table *lanceio.Table, s site) error {
	report, err := pipelines.VerifyIndex(ctx, table, "id_idx", pipelines.Options{Options: job.Options{WorkDir: s.path("table", "_lancebeam")}})
	return checkReport(err, report.OK, report.Fault)
}

func export(ctx context.Context, table *lanceio.Table, s site) error {
	plan, err := splits.Plan(ctx, table, splits.Options{Filter: "id >= 5", MaxRows: 150})
	if err != nil {
		return err
	}
	summary, err := pipelines.ExportSplits(ctx, plan.Splits, splits.ExportOptions{Folder: s.path("out"), Format: "parquet"}, pipelines.Options{})
	return checkReport(err, len(summary.Files) == len(plan.Splits), summary)
}

// wrongReport is a job that succeeded, and said something false.
type wrongReport struct{ error }

func checkReport(err error, right bool, report any) error {
	if err == nil && !right {
		return wrongReport{fmt.Errorf("wrong report: %+v", report)}
	}
	return err
}

func newSite(t *testing.T) site {
	s := site(t.TempDir())
	pylance.Python(t, "testdata/stock.py", "create", string(s))
	return s
}

func (s site) path(names ...string) string { return filepath.Join(string(s), filepath.Join(names...)) }

func (s site) root() store.Path { return store.Path{Key: string(s)} }

func (s site) clone(t *testing.T) site {
	clone := t.TempDir()
	require.NoError(t, os.CopyFS(clone, os.DirFS(string(s))))
	return site(clone)
}

func (s site) run(t *testing.T, j testJob) error {
	table, err := lanceio.Open(t.Context(), s.path("table"))
	if err != nil {
		return err
	}
	return j.run(t.Context(), table, s)
}

// version leaves out the versions that only reserve fragment ids.
func (s site) version(t *testing.T) uint64 {
	root := s.root().Join("table")
	listing, err := manifest.List(t.Context(), root)
	require.NoError(t, err)
	version := listing.Latest()
	for _, number := range listing.Versions[firstVersion:] {
		file, err := manifest.Read(t.Context(), root, listing.Naming, number)
		require.NoError(t, err)
		if file.Transaction.GetReserveFragments() != nil {
			version--
		}
	}
	return version
}

// sums returns a checksum of each file that holds rows or index entries.
func (s site) sums(t *testing.T) map[string]uint64 {
	sums, files := map[string]uint64{}, os.DirFS(string(s))
	for _, pattern := range []string{"table/data/*", "table/_deletions/*", "table/_indices/*/*", "out/part-*"} {
		names, err := fs.Glob(files, pattern)
		require.NoError(t, err)
		for _, name := range names {
			data, err := fs.ReadFile(files, name)
			require.NoError(t, err)
			sums[name] = xxh3.Hash(data)
		}
	}
	return sums
}

// outputs counts the table's data files and index folders.
func (s site) outputs(t *testing.T) (count int) {
	for _, folder := range []string{"data", "_indices"} {
		entries, err := os.ReadDir(s.path("table", folder))
		require.NoError(t, err)
		count += len(entries)
	}
	return count
}

// docket collects sites for stock Lance to judge, one of each distinct content.
type docket map[string]string

func (d docket) add(t *testing.T, s site) {
	d[fmt.Sprint(s.version(t), slices.Sorted(maps.Values(s.sums(t))))] = string(s)
}

func (d docket) judge(t *testing.T, j testJob) {
	judged := pylance.Python(t, slices.AppendSeq([]string{"testdata/stock.py", "judge", j.name}, maps.Values(d))...)
	require.Equal(t, len(d), strings.Count(string(judged), "\n"))
}
