// Package lance reads, writes and commits to Lance tables. Package lanceio is its
// public face, and explains fragments, addresses and row ids. A *lanceio.Table
// converts to a *[Table] and back.
//
// [Table.Commit] is the one way in which a table changes.
package lance

import (
	"errors"

	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

// Test for these errors with [errors.Is].
var (
	// ErrNotFound means that there is no such table, version, tag, branch or commit.
	ErrNotFound = errors.New("not found")
	// ErrConflict means that another writer got in the way and nothing was
	// committed. Doing the work again on the newest version can succeed.
	ErrConflict = conflict.ErrConflict
	// ErrIncompatible means that nothing was committed, because another writer
	// overwrote or restored the table, or dropped a column that the change needs.
	ErrIncompatible = conflict.ErrIncompatible
	// ErrCommitUnknown means that the commit may or may not exist, so its files
	// must stay. Repeating it with the same transaction id is safe.
	ErrCommitUnknown = errors.New("the outcome of the commit is unknown")
)
