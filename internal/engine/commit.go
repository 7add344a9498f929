package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/scratch"
)

// attempts is what this process knows of its attempts at a run's commit.
type attempts struct {
	outputs []scratch.Output
	// begun counts them, and lost those that are known to have changed nothing.
	begun, lost int
}

// Commit protects outputs from clean-up, and then calls commit, which must check
// that they exist before it names them. Once begun it is not interrupted, since
// an unknown outcome is worse than a short wait.
//
// It removes nothing if it fails: another attempt may commit the same files.
//
// after is the version that the run read, or 0 if the outputs go to the user
// instead of into a version.
func (c Config) Commit(ctx context.Context, after uint64, outputs []scratch.Output, commit func(context.Context) error) error {
	var by *scratch.Committer
	if _, here := runs.Load(c.ID); here && !c.Cluster && after > 0 {
		by = scratch.ThisProcess(after)
	}
	c.noteAttempt(func(a *attempts) { a.outputs, a.begun = outputs, a.begun+1 })
	err := c.Work.Keep(ctx, outputs, by)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
		defer cancel()
		err = commit(ctx)
	}
	if err != nil && !errors.Is(err, errclass.ErrCommitUnknown) {
		c.noteAttempt(func(a *attempts) { a.lost++ })
	}
	return err
}

func (c Config) noteAttempt(note func(*attempts)) {
	if found, ok := runs.Load(c.ID); ok {
		r := found.(*Run)
		r.mu.Lock()
		defer r.mu.Unlock()
		note(&r.commits)
	}
}

// settle makes sure that a stopped run without a result cannot commit later, and
// returns its version if it has, or else cause.
func (r *Run) settle(ctx context.Context, table *lance.Table, cause error) (uint64, error) {
	// If this fails, it says that a commit may have begun.
	if committing, _ := r.Work.GiveUp(ctx); !committing {
		return 0, cause
	}
	committed, err := table.FindCommit(ctx, r.ID)
	if err == nil {
		return committed.Version(), nil
	}
	absent := errors.Is(err, errclass.ErrNotFound)
	if r.mayHaveCommitted(cause, absent) {
		if errors.Is(cause, errclass.ErrCommitUnknown) {
			return 0, cause
		}
		return 0, fmt.Errorf("%w: the job ended while it may have been committing: %w", errclass.ErrCommitUnknown, cause)
	}
	if absent && !r.Cluster && r.commits.lost == r.commits.begun {
		_ = r.Work.Discard(ctx, r.commits.outputs) // Lance's clean-up finds what stays
	}
	return 0, cause
}

// mayHaveCommitted judges a run whose commit was not found. absent says that the
// table's versions could be searched for it.
func (r *Run) mayHaveCommitted(cause error, absent bool) bool {
	if !r.Cluster {
		return !absent && r.commits.lost < r.commits.begun
	}
	// A step that failed has said how. Otherwise one may be at work yet.
	return !absent || errors.Is(cause, context.Canceled) || errors.Is(cause, errclass.ErrTransient)
}
