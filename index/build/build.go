// Package build builds, merges and checks index segments in the calling process,
// on all its cores and without Beam.
package build

import (
	"context"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Index builds an index, and commits it unless options say otherwise. If it loses to
// another writer, it plans again and reuses its finished work.
func Index(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) (index.Summary, error) {
	return engine.Replan(ctx, (*lance.Table)(table), how,
		func(table *lance.Table) (*indexjob.Plan, error) { return indexjob.PlanBuild(ctx, table, options, how) },
		func(plan *indexjob.Plan) (index.Summary, error) { return run(ctx, plan, build) })
}

// Segments builds segments for [index.Commit], usually of some of the table's
// fragments. Lance's clean-up removes their files if they are not committed
// within seven days.
func Segments(ctx context.Context, table *lanceio.Table, options index.Options, how job.Options) ([]index.Segment, error) {
	options.Uncommitted = true
	summary, err := Index(ctx, table, options, how)
	return summary.Segments, err
}

// Merge makes one uncommitted segment of several, which may be committed or not,
// and built by stock Lance or not. It does not read the table's column, and
// leaves out the entries of rows and fragments that are no longer live.
func Merge(ctx context.Context, table *lanceio.Table, segments []index.Segment, how job.Options) (index.Segment, error) {
	plan, err := indexjob.PlanMerge(ctx, (*lance.Table)(table), segments, how)
	if err != nil {
		return index.Segment{}, err
	}
	summary, err := run(ctx, plan, build)
	if err != nil {
		return index.Segment{}, err
	}
	return summary.Segments[0], nil
}

// Verify checks an index against the table's rows. A wrong index is no error:
// the report says what is wrong.
func Verify(ctx context.Context, table *lanceio.Table, name string, how job.Options) (index.Report, error) {
	plan, err := indexjob.PlanVerify(ctx, (*lance.Table)(table), name, how)
	if err != nil {
		return index.Report{}, err
	}
	return run(ctx, plan, verify)
}
