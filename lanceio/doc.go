// Package lanceio reads and writes Lance tables in pure Go, on local disk and
// in object stores.
//
// [Open] returns one version of a table, which never changes and is safe for
// concurrent use. [Table.Scan] reads it as Arrow batches. [Create] and
// [Table.Append] each return the version that they made, and are safe beside
// other writers, stock Lance among them.
//
// A table is a list of fragments. Each has a fixed number of physical rows,
// some of which may be marked as deleted. A row's address is its fragment's id
// in the high 32 bits and its physical offset in the low 32. Its row id is the
// same number, unless the table has stable row ids, which survive updates and
// compaction.
//
// To spread a read over machines, give each worker an [Excerpt]. To read with a
// filter, see package splits.
package lanceio

import "github.com/lancebeam/lancebeam/internal/base/errclass"

// Every package of this module reports these errors. Test for them with [errors.Is].
var (
	// ErrNotFound means that there is no such table, version, tag or branch.
	ErrNotFound = errclass.ErrNotFound
	// ErrConflict means that another writer got in the way and nothing was
	// committed. Doing the work again on the newest version can succeed.
	ErrConflict = errclass.ErrConflict
	// ErrIncompatible means that nothing was committed, because another writer
	// overwrote or restored the table, or dropped a column that the change needs.
	ErrIncompatible = errclass.ErrIncompatible
	// ErrCommitUnknown means that the commit may or may not exist, so its files
	// must stay. The table's newest version tells which.
	ErrCommitUnknown = errclass.ErrCommitUnknown
)
