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

const chosenRecord = "chosen"

// attempts is what this process knows of its attempts at a run's commit.
type attempts struct {
	outputs []workdir.Output
	// begun counts them, and lost those that are known to have changed nothing.
	begun, lost int
}

// Committable is an element that reaches a job's last step. It must survive JSON.
type Committable interface {
	// TableOutput is what it has written in the table, or empty.
	TableOutput() workdir.Output
}

func outputsOf[T Committable](elements []T) (outputs []workdir.Output) {
	for _, e := range elements {
		if o := e.TableOutput(); o != "" {
			outputs = append(outputs, o)
		}
	}
	return outputs
}

// Commit is the core of a job's last step. check reads the run's records and
// refuses an incomplete result. Then the outputs are protected from clean-up, and
// commit must check that they exist before it names them. commit is not
// interrupted, since an unknown outcome is worse than a short wait.
//
// A runner that loses a worker may repeat earlier steps too, which write other files.
// So commit is given the elements of the first attempt, whose commit may land yet.
//
// A failure removes nothing: another attempt may commit the same files. It returns
// false and no error if an earlier attempt has ended a detached run already.
func Commit[T Committable](ctx context.Context, c Config, elements []T, check func() error, commit func(context.Context, []T) error) (bool, error) {
	err := check()
	if c.Detached && errors.Is(err, fs.ErrNotExist) && c.succeeded(ctx, outputsOf(elements)) {
		return false, nil
	}
	if err == nil && c.Cluster {
		elements, err = workdir.SaveOnce(ctx, c.Work, chosenRecord, elements)
	}
	if err != nil {
		return false, err
	}
	outputs := outputsOf(elements)
	var by *workdir.Committer
	if c.Submitter == thisProcess && !c.Cluster && !c.Uncommitted {
		by = workdir.ThisProcess(c.Version)
	}
	c.noteAttempt(func(a *attempts) { a.outputs, a.begun = outputs, a.begun+1 })
	if err = c.Work.Keep(ctx, outputs, by); err == nil {
		err = Uninterrupted(ctx, func(ctx context.Context) error { return commit(ctx, elements) })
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
