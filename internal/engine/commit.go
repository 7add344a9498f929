package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// attempts is what this process knows of its attempts at a run's commit.
type attempts struct {
	outputs []workdir.Output
	// begun counts them, and lost those that are known to have changed nothing.
	begun, lost int
}

// Commit is the core of a job's last step. check reads the run's records and
// refuses an incomplete result. Then the outputs are protected from clean-up, and
// commit must check that they exist before it names them. commit is not
// interrupted, since an unknown outcome is worse than a short wait.
//
// A failure removes nothing: another attempt may commit the same files. It returns
// false and no error if an earlier attempt has ended a detached run already.
func (c Config) Commit(ctx context.Context, outputs []workdir.Output, check func() error, commit func(context.Context) error) (bool, error) {
	if err := check(); c.Detached && errors.Is(err, fs.ErrNotExist) && c.succeeded(ctx, outputs) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var by *workdir.Committer
	if c.Submitter == thisProcess && !c.Cluster && !c.Uncommitted {
		by = workdir.ThisProcess(c.Version)
	}
	c.noteAttempt(func(a *attempts) { a.outputs, a.begun = outputs, a.begun+1 })
	err := c.Work.Keep(ctx, outputs, by)
	if err == nil {
		err = Uninterrupted(ctx, commit)
	}
	if err != nil && !errors.Is(err, errclass.ErrCommitUnknown) {
		c.noteAttempt(func(a *attempts) { a.lost++ })
	}
	return err == nil, err
}

// Uninterrupted does work that must not be left half done, even if ctx ends.
func Uninterrupted(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	return work(ctx)
}

// succeeded judges a run whose records are gone.
func (c Config) succeeded(ctx context.Context, outputs []workdir.Output) bool {
	if c.Uncommitted && len(outputs) > 0 { // outputs that were not kept go before the records
		files, _ := c.Work.Table.Join(string(outputs[0])).List(ctx)
		return len(files) > 0
	}
	version, _, _ := lance.FindCommitAfter(ctx, c.Work.Table, c.Version, c.ID)
	return version != 0
}

func (c Config) noteAttempt(note func(*attempts)) {
	if r := running(c.ID); r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		note(&r.commits)
	}
}

// recoverCommit makes sure that a stopped run without a result cannot commit
// later. It returns the run's version if it has committed, or else cause.
func (r *run) recoverCommit(ctx context.Context, cause error) (uint64, error) {
	// If this fails, it says that a commit may have begun.
	if committing, _ := r.Work.GiveUp(ctx); !committing {
		return 0, cause
	}
	committed, err := r.table.FindCommit(ctx, r.ID)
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
func (r *run) mayHaveCommitted(cause error, absent bool) bool {
	if !r.Cluster {
		return !absent && r.commits.lost < r.commits.begun
	}
	// A step that failed has said how. Otherwise one may be at work yet.
	return !absent || errors.Is(cause, context.Canceled) || errors.Is(cause, errclass.ErrTransient)
}
