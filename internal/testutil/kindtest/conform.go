// Package kindtest is the conformance suite and the fuzz target that every kind of
// index must pass.
package kindtest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

const (
	rows = 2000
	name = "idx"
)

// Conform takes a kind of index through all that it must survive, with and without
// stable row ids. Stock Lance judges every version that is committed. column is
// "key", of short strings, "text", of sentences, "tags", of lists of strings, "doc",
// of JSON with a number at "n", or "v", of vectors.
func Conform(t *testing.T, column string, params index.Params) {
	for _, stable := range []string{"False", "True"} {
		t.Run("stable="+stable, func(t *testing.T) {
			s := &suite{t: t, uri: t.TempDir(), options: index.Options{Name: name, Column: column, Params: params, NumSegments: 2}}
			stock(t, "create", s.uri, strconv.Itoa(rows), stable)
			s.buildIntoFaults()
			s.check("build")
			s.buildWhileSplit()
			s.check("a build that was split")

			stock(t, "change", s.uri)
			s.refresh()
			s.check("refresh")
			s.merge()
			s.check("merge")

			stock(t, "change", s.uri)
			s.refresh()
			s.compact()
			s.check("remap")

			stock(t, "change", s.uri)
			stock(t, "compact", s.uri)
			s.refresh()
			s.check("stock's compaction")
			stock(t, slices.Concat([]string{"judge", s.uri, params.IndexType()}, s.versions)...)
		})
	}
}

func stock(t testing.TB, args ...string) {
	script := filepath.Join(pylance.Root(), "internal", "testutil", "kindtest", "testdata", "stock.py")
	pylance.Python(t, append([]string{script}, args...)...)
}

type suite struct {
	t        *testing.T
	uri      string
	options  index.Options
	versions []string
}

func (s *suite) open() *lanceio.Table {
	table, err := lanceio.Open(s.t.Context(), s.uri)
	require.NoError(s.t, err)
	return table
}

// check requires a right index that covers every row, and notes the version for the judge.
func (s *suite) check(after string) {
	table := s.open()
	report, err := build.Verify(s.t.Context(), table, name, job.Options{})
	require.NoError(s.t, err, after)
	require.True(s.t, report.OK, "after %s: %+v", after, report.Fault)
	require.Equal(s.t, table.CountRows(), report.Rows, after)
	s.versions = append(s.versions, fmt.Sprint(table.Version()))
	s.search(table)
}

// buildIntoFaults fails one operation after another, until a build gets through.
func (s *suite) buildIntoFaults() {
	before := s.open()
	for n := 1; ; n += 1 + n/4 {
		stop := storetest.AtNth(store.Path{Key: s.uri}, n, storetest.CutShort)
		summary, err := build.Index(s.t.Context(), before, s.options, job.Options{})
		if reached := stop() >= n; !reached {
			require.NoError(s.t, err)
			require.True(s.t, summary.Committed)
			return
		} else if err != nil {
			require.ErrorIs(s.t, err, storetest.ErrInjected)
			require.Equal(s.t, before.Version(), s.open().Version(), "a failure at operation %d changed the table", n)
		} else {
			s.check(fmt.Sprint("a fault at operation ", n))
			before = s.open()
		}
	}
}

// buildWhileSplit runs the steps as a runner would that keeps taking work back.
func (s *suite) buildWhileSplit() {
	plan, err := indexjob.PlanBuild(s.t.Context(), (*lance.Table)(s.open()), s.options, job.Options{})
	require.NoError(s.t, err)
	j, err := plan.Start(s.t.Context())
	require.NoError(s.t, err)
	b, start := j.Steps, []struct{}{{}}
	h := b.Here(s.t.Context())
	if b.Trains {
		start = engine.Step(h, [][]indexjob.Sample{engine.Step(h, engine.Step(h, start, b.SampleTasks), b.Sample)}, b.Train)
	}
	tasks := engine.Step(h, start, b.Tasks)
	parts := engine.Step(h, tasks, splitting(b.Part))
	pieces := engine.Step(h, engine.Step(h, engine.Group(parts), b.Divide), b.Merge)
	engine.Step(h, [][]indexjob.Joined{engine.Step(h, engine.Group(pieces), b.Join)}, b.Commit)
	summary, err := j.Finish(s.t.Context(), h.Err)
	require.NoError(s.t, err)
	require.Greater(s.t, len(parts), 2*len(tasks))
	require.EqualValues(s.t, rows, summary.RowsRead)

	verifyPlan, err := indexjob.PlanVerify(s.t.Context(), (*lance.Table)(s.open()), name, job.Options{})
	require.NoError(s.t, err)
	verify, err := verifyPlan.Start(s.t.Context())
	require.NoError(s.t, err)
	v := verify.Steps
	h = v.Here(s.t.Context())
	findings := engine.Step(h, engine.Step(h, []struct{}{{}}, v.Checks), splitting(v.Check))
	engine.Step(h, [][]indexjob.Finding{engine.Step(h, engine.Group(findings), v.Judge)}, v.Report)
	report, err := verify.Finish(s.t.Context(), h.Err)
	require.NoError(s.t, err)
	require.True(s.t, report.OK, "a check that was split: %+v", report.Fault)
}

// splitting takes all but 137 rows back from a source once it has begun, and has it read those next.
func splitting[In interface{ Size() int64 }, Out any](
	source func(context.Context, In, lance.Claim) ([]Out, error),
) func(context.Context, In) ([]Out, error) {
	const kept = 137
	return func(ctx context.Context, task In) (all []Out, _ error) {
		for start := int64(0); start < task.Size(); start += kept {
			out, err := source(ctx, task, lance.Claim{Start: start, Extend: func(end int64) int64 { return min(end, start+kept, task.Size()) }})
			if err != nil {
				return nil, err
			}
			all = append(all, out...)
		}
		return all, nil
	}
}

func (s *suite) refresh() {
	_, err := build.Index(s.t.Context(), s.open(), index.Options{Name: name, Incremental: true}, job.Options{})
	require.NoError(s.t, err)
}

func (s *suite) merge() {
	table := s.open()
	indexes, err := index.List(s.t.Context(), table)
	require.NoError(s.t, err)
	require.Greater(s.t, len(indexes[0].Segments), 1)
	merged, err := build.Merge(s.t.Context(), table, indexes[0].Segments, job.Options{})
	require.NoError(s.t, err)
	_, err = index.Commit(s.t.Context(), table, name, []index.Segment{merged})
	require.NoError(s.t, err)
}

// compact runs the steps of a compaction into fragments of about 700 rows.
func (s *suite) compact() {
	options := compact.Options{TargetRowsPerFragment: 700}
	plan, err := compactjob.PlanCompaction(s.t.Context(), (*lance.Table)(s.open()), options, job.Options{})
	require.NoError(s.t, err)
	started, err := plan.Start(s.t.Context())
	require.NoError(s.t, err)
	j := started.Steps
	h := j.Here(s.t.Context())
	reserved := engine.Step(h, []struct{}{{}}, j.Reserve)
	files := engine.Step(h, engine.Group(engine.Step(h, engine.Step(h, reserved, j.Tasks), j.Rewrite)), j.Assemble)
	parts := engine.Step(h, engine.Step(h, reserved, j.Imports), engine.Unsplit(j.Import))
	segments := engine.Step(h, engine.Group(engine.Step(h, engine.Step(h, engine.Group(parts), j.Divide), j.Merge)), j.Join)
	engine.Step(h, [][]compactjob.Written{append(files, segments...)}, j.Commit)
	summary, err := started.Finish(s.t.Context(), h.Err)
	require.NoError(s.t, err)
	require.Len(s.t, summary.Indexes, 1)
	require.Positive(s.t, summary.RowsDropped)
}
