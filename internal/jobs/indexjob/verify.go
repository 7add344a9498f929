package indexjob

import (
	"cmp"
	"context"
	"fmt"
	"os"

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
	// MeasuresRecall says that the plan has drawn queries for that.
	MeasuresRecall bool
}

// Check is one piece of the work on a segment: some of the rows that it covers,
// or else a share of its entries.
type Check struct {
	Place
	Slice Slice
	Block *blocks.Block `json:",omitempty"`
}

// Size returns the check's rows.
func (c Check) Size() int64 { return sizeOf(c.Block, &c.Slice) }

// VerifyPlan is a verification whose version and checks are fixed.
type VerifyPlan = engine.Plan[Verify, index.Report]

// PlanVerify plans the verification of an index.
func PlanVerify(ctx context.Context, table *lance.Table, name string, how job.Options) (*VerifyPlan, error) {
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
	if !how.Cluster {
		how.WorkDir = cmp.Or(how.WorkDir, os.TempDir()) // so that a read-only table can be checked
	}
	p := &VerifyPlan{Options: how, Table: table, Identity: scratch.Fingerprint("verify", name), Records: map[string]any{tasksRecord: []Check{}}}
	v := &p.Steps
	if v.Subject, err = newSubject(table, column, kind, name); err != nil {
		return nil, err
	}
	v.About = fmt.Sprintf("index %q of table %s", name, table.URI())
	v.Outline = index.Report{Name: name, Type: v.Kind, Column: v.Column, Version: table.Version(), Segments: len(segments)}
	for _, segment := range segments {
		v.Outline.Rows += indexmeta.LiveRows(table, segment.Fragments.ToArray())
	}
	v.Outline.UncoveredRows = max(table.CountRows()-v.Outline.Rows, 0)
	p.Stages = []progress.Stage{{Name: stageCheck, Total: v.Outline.Rows}}

	stored, fault, err := checkMetadata(ctx, table, kind, column, segments)
	if v.Outline.Fault = fault; err != nil || fault != nil {
		return p, err
	}
	if meter, ok := kind.(indexkind.RecallMeter); ok && len(stored) > 0 {
		if p.Records[queriesRecord], err = meter.SampleRecallQueries(ctx, table, column, stored); err != nil {
			return nil, err
		}
		v.MeasuresRecall = true
	}
	p.Records[tasksRecord], err = v.planChecks(table, segments, engine.LimitsOf(how).Resolve().Threads)
	return p, err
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

func (v Verify) planChecks(table *lance.Table, segments []lance.IndexSegment, threads int) ([]Check, error) {
	size := blocks.Size(v.Outline.Rows, threads)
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
			checks[i].Place = Place{Segment: number, Number: i, Count: len(checks)}
		}
		all = append(all, checks...)
	}
	return all, nil
}
