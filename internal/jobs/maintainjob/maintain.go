package maintainjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/panics"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/maintain"
)

// maxRounds bounds how often one run surveys a table, since a step can make another worthwhile.
const maxRounds = 3

// IsLate reports whether the deadline has come.
func IsLate(o maintain.Options) bool { return !o.Deadline.IsZero() && !time.Now().Before(o.Deadline) }

// run is the maintenance of one table.
type run struct {
	policy
	jobs     Jobs
	summary  maintain.Summary
	failures []error
	// untrainable has the indexes whose columns turned out to hold too few vectors.
	untrainable []string
	// commits counts the versions that the run has made.
	commits uint64
}

// Maintain runs the steps that a table's newest version needs. A step that fails does not
// stop the others, except the clean-up: old versions may be the way back. The summary
// holds with an error too.
func Maintain(ctx context.Context, table *lance.Table, options maintain.Options, jobs Jobs) (maintain.Summary, error) {
	r := &run{jobs: jobs, summary: maintain.Summary{Steps: []maintain.Step{}}}
	err := panics.Catch(func() error { return r.maintain(ctx, table, options) })
	if err = errors.Join(append(r.failures, err)...); err != nil {
		r.summary.Error = err.Error()
	}
	return r.summary, err
}

func (r *run) maintain(ctx context.Context, table *lance.Table, options maintain.Options) (err error) {
	if err := table.CheckOpen(); err != nil {
		return err
	}
	if r.summary.Table, r.summary.Stopped = table.URI(), IsLate(options); r.summary.Stopped {
		return nil
	}
	if table, err = table.Latest(ctx); err != nil {
		return err
	}
	if r.policy, err = newPolicy(options, r.jobs.WorkDir, r.jobs.Limits, table.Config); err != nil {
		return err
	}
	s, err := newSurvey(ctx, table, r.policy, true)
	if err != nil {
		return err
	}
	if r.summary.Before, err = s.stats(ctx); err != nil {
		return err
	}
	r.summary.After = r.summary.Before

	// Jobs know an interrupt by context.Canceled, which a context's own deadline does not give.
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	if !r.Deadline.IsZero() {
		defer time.AfterFunc(time.Until(r.Deadline), cancel).Stop()
	}
	if s, err = r.change(ctx, limited, s); err != nil {
		return err
	}
	r.warn(s.warnings()...)
	for _, index := range s.indexes {
		if index.State == Unusable {
			r.failures = append(r.failures, errors.New(index.describeProblem()))
		} else if r.Verify && index.State == Ready {
			r.do(limited, newStep(actionVerify, index, "it was asked for"), s.table)
		}
	}
	// A clean-up would also remove the finished work of a job that failed.
	if len(r.failures) == 0 && !r.skips(skipCleanup) {
		r.do(limited, newStep(actionCleanup, nil, ""), s.table)
	}
	if len(r.summary.Steps) > 0 && ctx.Err() == nil {
		r.summary.After, err = s.stats(ctx)
	}
	return errors.Join(err, ctx.Err())
}

// change runs the steps that commit, and returns a survey of the result.
func (r *run) change(ctx, limited context.Context, s *survey) (*survey, error) {
	first := s.table.Version()
	for range maxRounds {
		steps := s.steps()
		if len(steps) == 0 {
			break
		}
		if err := r.round(ctx, limited, s.table, steps); err != nil {
			return nil, err
		}
		table, err := s.table.Latest(ctx)
		if err != nil {
			return nil, err
		}
		if s, err = newSurvey(ctx, table, r.policy, false); err != nil {
			return nil, err
		}
		// Beside another writer there is always more to do.
		if table.Version() != first+r.commits || len(r.failures) > 0 || r.summary.Stopped || s.compaction.Settings.Bounded() {
			break
		}
	}
	return s, nil
}

// round runs the steps of one survey. Those between two compactions all read one version,
// so that beside a writer the indexes still cover the same fragments.
func (r *run) round(ctx, limited context.Context, table *lance.Table, steps []step) (err error) {
	if at := slices.IndexFunc(steps, func(s step) bool { return s.Action == actionCompact }); at >= 0 {
		for _, s := range steps[:at+1] {
			r.doOrRefresh(limited, s, table)
		}
		// The compaction has replaced segments, so the rest is planned again.
		if table, err = table.Latest(ctx); err != nil {
			return err
		}
		indexes, err := surveyIndexes(ctx, table, r.policy, false)
		if err != nil {
			return err
		}
		keepTraining(indexes, steps[at+1:])
		steps = indexSteps(indexes)
	}
	for _, s := range steps {
		r.doOrRefresh(limited, s, table)
	}
	return nil
}

// doOrRefresh follows a training that fails with a refresh: the old model is better than none.
func (r *run) doOrRefresh(limited context.Context, s step, table *lance.Table) {
	if failed := r.do(limited, s, table); failed && s.Action == actionTrain {
		if refresh, due := s.index.stepWithoutTraining(); due {
			r.do(limited, refresh, table)
		}
	}
}

// keepTraining carries over the need for a new model, since a compaction can mix the
// rows that showed it with the others.
func keepTraining(indexes []*indexSurvey, earlier []step) {
	for _, index := range indexes {
		for _, s := range earlier {
			if s.Action == actionTrain && s.Index == index.Name && index.canRefresh && index.training == "" && index.Type == s.index.Type {
				index.training, index.nextSettings = s.index.training, s.index.nextSettings
			}
		}
	}
}

// do runs a step and records it, unless it is too late or the step has failed before.
func (r *run) do(limited context.Context, s step, table *lance.Table) (failed bool) {
	failedBefore := func(done maintain.Step) bool {
		return done.Error != "" && done.Action == s.Action && done.Index == s.Index
	}
	if r.summary.Stopped = IsLate(r.Options); r.summary.Stopped || limited.Err() != nil || slices.ContainsFunc(r.summary.Steps, failedBefore) {
		return false
	} else if s.Action == actionTrain && slices.Contains(r.untrainable, s.Index) {
		return true
	}
	started := time.Now()
	err := r.perform(limited, &s, table)
	s.Seconds = time.Since(started).Seconds()
	switch {
	case errors.Is(err, context.Canceled) && !errors.Is(err, errclass.ErrCommitUnknown) && IsLate(r.Options):
		r.summary.Stopped, s.Result, err = true, "interrupted, and left for the next run", nil
	case s.Action == actionTrain && errors.Is(err, errclass.ErrTooFewRows): // the metadata does not count nulls
		r.untrainable = append(r.untrainable, s.Index)
		r.warn(fmt.Sprintf("index %q cannot be trained yet: %v", s.Index, err))
		return true
	case err != nil:
		s.Error = err.Error()
		r.failures = append(r.failures, fmt.Errorf("%s: %w", Title(s.Step), err))
	case s.Result == "": // there was nothing left to do
		return false
	}
	r.summary.Steps = append(r.summary.Steps, s.Step)
	return err != nil
}

func (r *run) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.summary.Warnings, warning) {
			r.summary.Warnings = append(r.summary.Warnings, warning)
		}
	}
}
