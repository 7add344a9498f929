package maintainjob

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Execute plans a job on a table and runs it, and again on the newest version after a conflict.
type Execute[Plan, Result any] func(context.Context, *lance.Table, func(*lance.Table, job.Options) (Plan, error)) (Result, error)

// Jobs are the pipelines that do the work, on the user's runner.
type Jobs struct {
	Compact Execute[*compactjob.Plan, compact.Summary]
	Index   Execute[*indexjob.Plan, index.Summary]
	Verify  Execute[*indexjob.VerifyPlan, index.Report]
	// WorkDir and Limits are those that they are given.
	WorkDir string
	Limits  pool.Limits
}

// perform leaves the Result empty if it finds nothing to do.
func (r *run) perform(ctx context.Context, done *step, table *lance.Table) error {
	switch done.Action {
	case actionCompact:
		return r.compact(ctx, done, table)
	case actionVerify:
		return r.verify(ctx, done, table)
	case actionCleanup:
		return r.removeVersions(ctx, done, table)
	}
	return r.build(ctx, done, table)
}

func (r *run) compact(ctx context.Context, done *step, table *lance.Table) error {
	table, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	s, err := r.jobs.Compact(ctx, table, func(table *lance.Table, how job.Options) (*compactjob.Plan, error) {
		return compactjob.PlanTiered(ctx, table, how)
	})
	if r.warn(s.Warnings...); !s.Committed {
		return err
	}
	r.commits += 2 // one reserves the fragment ids
	done.Result = fmt.Sprintf("%s into %d, %s", printable.Counted(s.FragmentsRemoved, "fragment"), s.FragmentsAdded, printable.Counted(s.Rows, "row"))
	var removed, added int
	for _, index := range s.Indexes {
		removed, added = removed+index.SegmentsRemoved, added+index.SegmentsAdded
	}
	if added > 0 {
		done.Result += fmt.Sprintf("; %s into %d", printable.Counted(removed, "segment"), added)
	}
	return err
}

func (r *run) build(ctx context.Context, done *step, surveyed *lance.Table) error {
	s, err := r.jobs.Index(ctx, surveyed, func(table *lance.Table, how job.Options) (*indexjob.Plan, error) {
		if done.Action == actionTrain && done.index.nextSettings != nil {
			return indexjob.PlanRetrain(ctx, table, done.Index, done.index.nextSettings, r.LanceVersion, how)
		}
		merge := done.merge
		if table != surveyed && merge != nil { // another writer may have replaced the segments
			again, err := surveyIndex(ctx, table, done.Index, r.policy, false)
			if err != nil {
				return nil, err
			}
			merge = again.merge
		}
		return indexjob.PlanRefresh(ctx, table, done.Index, merge, r.LanceVersion, how)
	})
	for _, warning := range s.Warnings {
		r.warn(fmt.Sprintf("index %q: %s", done.Index, warning))
	}
	if !s.Committed {
		return err
	}
	r.commits++
	done.Result = "wrote " + printable.Counted(s.Rows, "row")
	if len(s.Segments) == 0 {
		done.Result = "dropped " + printable.Counted(s.Replaced, "segment")
	} else if s.Replaced > 0 {
		done.Result += ", in place of " + printable.Counted(s.Replaced, "segment")
	}
	return err
}

func (r *run) verify(ctx context.Context, done *step, table *lance.Table) error {
	report, err := r.jobs.Verify(ctx, table, func(table *lance.Table, how job.Options) (*indexjob.VerifyPlan, error) {
		return indexjob.PlanVerify(ctx, table, done.Index, how)
	})
	if err != nil {
		return err
	} else if !report.OK {
		return fmt.Errorf("the index is wrong, so rebuild it: segment %s: %s", report.Fault.Segment, report.Fault.Reason)
	}
	done.Result = "right for " + printable.Counted(report.Rows, "row")
	return nil
}

func (r *run) removeVersions(ctx context.Context, done *step, table *lance.Table) error {
	s, err := cleanup.Run(ctx, (*lanceio.Table)(table), r.cleanUp(false))
	if r.warn(s.Warnings...); s.FilesRemoved > 0 {
		done.Reason, done.Result = r.whyCleanUp(s), "freed "+humanize.IBytes(uint64(s.BytesRemoved))
	}
	return err
}
