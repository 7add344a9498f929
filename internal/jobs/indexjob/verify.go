package indexjob

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/job"
)

// Verify is a job that checks an index against its table. Its methods are its
// steps, in this order: Checks, Check, Judge and Report.
type Verify struct {
	Subject
	// Outline is the report, but for the findings.
	Outline index.Report
	// RecallQueries is set for a kind that grades its answers.
	RecallQueries *scratch.File `json:",omitempty"`
}

// Check is one piece of the work on a segment: some of the rows that it covers,
// or else a share of its entries.
type Check struct {
	Place
	Slice Slice
	Block *blocks.Block `json:",omitempty"`
}

// LaunchedVerify is a verification whose version and tasks are fixed.
type LaunchedVerify struct {
	Job Verify
	run *engine.Run
}

// LaunchVerify plans the verification of an index.
func LaunchVerify(ctx context.Context, table *lance.Table, name string, how job.Options) (*LaunchedVerify, error) {
	segments, err := indexmeta.Existing(ctx, table, name)
	if err != nil {
		return nil, err
	}
	kind, column, err := kindAndColumn(ctx, table, segments[0])
	if err != nil {
		return nil, err
	}
	if segments, err = built(ctx, table, kind, segments); err != nil {
		return nil, err
	}
	l := &LaunchedVerify{}
	if l.Job.Subject, err = newSubject(table, column, kind, name); err != nil {
		return nil, err
	}
	if !how.Cluster {
		how.WorkDir = cmp.Or(how.WorkDir, os.TempDir()) // so that a read-only table can be checked
	}
	if l.run, err = engine.Start(ctx, table, scratch.Fingerprint("verify", name), how); err != nil {
		return nil, err
	}
	l.Job.Config = l.run.Config
	l.Job.About = fmt.Sprintf("index %q of %s", name, l.run.About)
	if err := l.plan(ctx, table, kind, column, segments); err != nil {
		return nil, l.run.Abandon(ctx, err)
	}
	return l, nil
}

// built leaves out a segment that has nothing to check yet. One in a version that
// is not supported is an error here, since it is no fault of the index.
func built(ctx context.Context, table *lance.Table, kind indexkind.Kind, segments []lance.IndexSegment) (kept []lance.IndexSegment, _ error) {
	for _, segment := range segments {
		if _, _, err := kindAndColumn(ctx, table, segment); err != nil {
			return nil, err
		}
		stored, err := indexkind.NewStored(table, kind, segment)
		if err != nil {
			return nil, err
		}
		if unbuilt, err := stored.Unbuilt(ctx); err != nil {
			return nil, err
		} else if !unbuilt {
			kept = append(kept, segment)
		}
	}
	return kept, nil
}

func (l *LaunchedVerify) plan(
	ctx context.Context, table *lance.Table, kind indexkind.Kind, column lance.Column, segments []lance.IndexSegment,
) error {
	v := &l.Job
	v.Outline = index.Report{Name: v.Name, Type: v.Kind, Column: v.Column, Version: table.Version(), Segments: len(segments)}
	for _, segment := range segments {
		v.Outline.Rows += indexmeta.LiveRows(table, segment.Fragments.ToArray())
	}
	v.Outline.UncoveredRows = max(table.CountRows()-v.Outline.Rows, 0)

	var checks []Check
	stored, fault, err := checkMetadata(ctx, table, kind, column, segments)
	if v.Outline.Fault = fault; err == nil && fault == nil {
		err = l.drawQuestions(ctx, table, stored)
		if err == nil {
			checks, err = v.planChecks(table, segments)
		}
	}
	if err != nil {
		return err
	}
	l.run.Expect(progress.Stage{Name: stageCheck, Total: v.Outline.Rows})
	return v.Work.Save(ctx, tasksRecord, checks)
}

// checkMetadata finds what is wrong with an index before any of its entries are read.
func checkMetadata(
	ctx context.Context, table *lance.Table, kind indexkind.Kind, column lance.Column, segments []lance.IndexSegment,
) (stored []indexkind.Stored, fault *index.Fault, err error) {
	for i, segment := range segments {
		_, err := indexmeta.Disjoint(segments[:i+1])
		if err == nil {
			err = indexmeta.CheckFiles(ctx, table, segments[i:i+1])
		}
		var pair []indexkind.Stored
		if err == nil {
			pair, _, err = indexmeta.Stored(ctx, table, kind, column, []lance.IndexSegment{segments[0], segment})
		}
		if err != nil {
			fault, err = asFault(segment.UUID, err)
			return nil, fault, err
		}
		stored = append(stored, pair[1])
	}
	return stored, nil, nil
}

func (l *LaunchedVerify) drawQuestions(ctx context.Context, table *lance.Table, stored []indexkind.Stored) error {
	kind, env, err := l.Job.env(ctx)
	meter, grades := kind.(indexkind.RecallMeter)
	if err != nil || !grades || len(stored) == 0 {
		return err
	}
	recallQueries, err := meter.SampleRecallQueries(ctx, env, table, l.Job.Column, stored)
	if err != nil {
		return err
	}
	file, err := l.Job.Work.WriteFile(ctx, "recallQueries", recallQueries)
	l.Job.RecallQueries = &file
	return err
}

func (v Verify) planChecks(table *lance.Table, segments []lance.IndexSegment) ([]Check, error) {
	size := blocks.Size(v.Outline.Rows, v.Limits.Resolve().Threads)
	var all []Check
	for number, segment := range segments {
		cut, err := blocks.Plan(table, fragmentsIn(table, segment.Fragments), []string{v.Column}, size, 1)
		if err != nil {
			return nil, err
		}
		var checks []Check
		for _, slice := range sliceSegment(indexmeta.Describe(table, segment), size) {
			checks = append(checks, Check{Slice: slice})
		}
		for i := range cut {
			checks = append(checks, Check{Slice: checks[0].Slice, Block: &cut[i]})
		}
		for i := range checks {
			checks[i].Place = Place{number, i, len(checks)}
		}
		all = append(all, checks...)
	}
	return all, nil
}

// RunHere runs the steps in this process.
func (l *LaunchedVerify) RunHere(ctx context.Context) error {
	v, h := l.Job, l.Job.Here(ctx)
	findings := engine.Step(h, slices.Concat(engine.Step(h, []struct{}{{}}, v.Checks)...), v.Check)
	engine.Step(h, [][]Finding{engine.Step(h, engine.Group(findings), v.Judge)}, v.Report)
	return h.Err
}

// Finish ends the job, given how its steps ended.
func (l *LaunchedVerify) Finish(ctx context.Context, stepsErr error) (report index.Report, err error) {
	_, err = l.run.Finish(ctx, stepsErr, &report)
	return report, err
}
