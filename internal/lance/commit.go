package lance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

const (
	commitAttempts = 50
	// unrecordedAttempts gives time to a namespace that copies a manifest before it records it.
	unrecordedAttempts = 10
	longestBackoff     = time.Second
	// settleTimeout bounds the look at a manifest whose creation gave an error.
	settleTimeout = time.Minute
)

// Transaction is one atomic change to a table.
type Transaction struct {
	// ID is a UUID that makes the commit safe to repeat. It is optional.
	ID        string
	Operation Operation
}

// Operation is what a transaction does, such as [CreateIndex].
type Operation interface {
	// check validates the operation against the version that it was prepared on.
	check(ctx context.Context, read *Table) error
	// apply judges the race, and then changes d.next and describes that in
	// d.next.Transaction. It runs once for each attempt.
	apply(ctx context.Context, d *draft) error
}

// draft is one attempt at the next version.
type draft struct {
	read, latest *Table
	race         conflict.Race
	// next starts as a copy of latest.
	next *manifest.File
}

// checkFileVersion makes sure that data files written for d.read still suit the table.
func (d *draft) checkFileVersion() error {
	if d.latest.fileVersion != d.read.fileVersion {
		return fmt.Errorf("%w: the table now has file version %s", errclass.ErrConflict, d.latest.fileVersion)
	}
	return nil
}

// errLanded is how an operation says that the newest version already has its
// effect, though the version that brought it has been cleaned up.
var errLanded = errors.New("already committed")

// Commit applies a transaction that was prepared on t to the newest version,
// and returns the version that it made. If a version after t already has the
// transaction's id, it returns that one and changes nothing.
//
// After [errclass.ErrCommitUnknown] the commit may exist. After any other error, this
// call has not changed the table.
func (t *Table) Commit(ctx context.Context, txn Transaction) (*Table, error) {
	if txn.Operation == nil {
		return nil, errors.New("the transaction has no operation")
	}
	if txn.ID == "" {
		txn.ID = uuid.NewString()
	} else if err := uuid.Validate(txn.ID); err != nil {
		return nil, fmt.Errorf("transaction id %q: %w", txn.ID, err)
	}
	if err := t.CheckWritable(); err != nil {
		return nil, err
	}
	c := committer{txn: txn, history: newHistory(t, txn.ID), invalid: txn.Operation.check(ctx, t)}
	for attempt := range commitAttempts {
		started := time.Now()
		committed, err := c.attempt(ctx)
		if err == nil {
			return committed, nil
		}
		if errors.Is(err, errOvertaken) {
			err = backOff(ctx, attempt, time.Since(started))
		}
		if err != nil {
			return nil, fmt.Errorf("commit to table %s: %w", t.root, err)
		}
	}
	return nil, fmt.Errorf("commit to table %s: %w: others committed first %d times in a row", t.root, errclass.ErrConflict, commitAttempts)
}

// backOff waits for a random time, in units of how long an attempt takes.
func backOff(ctx context.Context, attempt int, took time.Duration) error {
	limit := min((took+time.Millisecond)<<min(attempt, 4), longestBackoff)
	select {
	case <-time.After(rand.N(limit)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type committer struct {
	txn     Transaction
	history *history
	// invalid counts only if the transaction has not been committed yet: its
	// files may be gone for the very reason that a twin has finished.
	invalid    error
	unrecorded int
}

// attempt lists the versions first, because clean-up may have freed the number
// after the one that was read.
func (c *committer) attempt(ctx context.Context) (*Table, error) {
	h := c.history
	if own, err := h.catchUp(ctx); own != nil || err != nil {
		return own, err
	}
	if c.invalid != nil {
		return nil, c.invalid
	}
	if err := h.listing.CheckRecorded(); err != nil {
		if c.unrecorded++; c.unrecorded < unrecordedAttempts {
			return nil, errOvertaken
		}
		return nil, err
	}
	if err := h.latest.obstacleToWriting(); err != nil {
		return nil, err
	}
	d := c.newDraft()
	if err := d.race.CheckTable(); err != nil {
		return nil, err
	}
	if err := c.txn.Operation.apply(ctx, d); errors.Is(err, errLanded) {
		return h.latest, nil
	} else if err != nil {
		return nil, err
	}
	if err := d.updateCatchup(); err != nil {
		return nil, err
	}
	// What cannot be opened is not committed.
	next, err := h.read.newTable(d.next)
	if err != nil {
		return nil, err
	}
	if err := c.publish(ctx, d.next); err != nil {
		return nil, err
	}
	h.listing.Hint(ctx, next.root, next.Version())
	return next, nil
}

func (c *committer) newDraft() *draft {
	read, latest := c.history.read, c.history.latest
	m, now := proto.CloneOf(latest.manifest), time.Now()
	m.Version++
	m.Time = &tablepb.Time{Seconds: now.Unix(), Nanos: int32(now.Nanosecond())}
	m.Writer, m.Tag, m.AuxOffset, m.TransactionFile = manifest.Signature(latest.manifest), "", 0, ""
	if m.FileFormat.GetVersion() != latest.FileVersion() {
		m.FileFormat = &tablepb.FileFormat{Name: "lance", Version: latest.FileVersion()}
	}
	return &draft{
		read: read, latest: latest,
		race: conflict.Race{Read: read.state(), Latest: latest.state(), History: c.history.changes},
		next: &manifest.File{
			Manifest:    m,
			Indexes:     slices.Clone(latest.segments),
			Transaction: &tablepb.Transaction{ReadVersion: read.Version(), Id: c.txn.ID},
		},
	}
}

func (t *Table) state() conflict.State {
	return conflict.State{Manifest: t.manifest, Fingerprint: t.DataFingerprint}
}

// publish writes the transaction's file and then the manifest.
func (c *committer) publish(ctx context.Context, next *manifest.File) (err error) {
	root, m := c.history.read.root, next.Manifest
	if m.WriterFlags&manifest.FlagNoTransactionFile == 0 {
		// IdenticalJobs share an id, so each attempt names its file after another.
		m.TransactionFile = fmt.Sprintf("%d-%s.txn", next.Transaction.ReadVersion, uuid.NewString())
		path := root.Join(manifest.TransactionsDir, m.TransactionFile)
		if err := putMessage(ctx, path, next.Transaction); err != nil {
			return err
		}
		defer func() {
			if err != nil && !errors.Is(err, errclass.ErrCommitUnknown) {
				discard(ctx, path)
			}
		}()
	}
	data, err := next.Encode()
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	leftovers, err := c.history.listing.Publish(ctx, root, m.Version, data)
	if err != nil && !errors.Is(err, manifest.ErrNotSent) {
		err = c.findOutcome(ctx, m, err)
	}
	if err != nil && !errors.Is(err, errclass.ErrCommitUnknown) {
		discard(ctx, leftovers...)
	}
	return err
}

func putMessage(ctx context.Context, path store.Path, message proto.Message) error {
	data, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	return path.Put(ctx, data)
}

// findOutcome finds out whose manifest is in place after creating ours gave an
// error. Even "it exists" can be the answer to a retry of our own request.
func (c *committer) findOutcome(ctx context.Context, ours *tablepb.Manifest, cause error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	found, err := c.history.listing.ReadPublished(ctx, c.history.read.root, ours.Version)
	switch {
	case err == nil && sameCommit(found.Manifest, ours):
		return nil
	case err == nil:
		return errOvertaken
	case errors.Is(err, fs.ErrNotExist) && errors.Is(cause, fs.ErrPermission):
		return cause
	}
	return fmt.Errorf("%w: version %d: %w", errclass.ErrCommitUnknown, ours.Version, cause)
}

// discard removes files that no version names. What it leaves, clean-up finds.
func discard(ctx context.Context, paths ...store.Path) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	for _, path := range paths {
		_ = path.Remove(ctx)
	}
}
