// Package columns joins values that were computed elsewhere into a table, as new
// columns or as an update of existing ones.
//
// [MergeFragment] does that for one fragment, for callers who spread the work
// themselves. Packages transforms and pipelines do it for a whole table.
package columns

import "github.com/apache/arrow-go/v18/arrow"

// Options says how an input's rows find the table's. It is a left join: a null key
// matches nothing, and table rows that share a key all get its values.
type Options struct {
	// On is a column of the table, [lanceio.RowID] or [lanceio.RowAddress].
	On string
	// RightOn is the input's key column, by default the one named like On.
	RightOn string
	// OnColumns and RightOnColumns take the place of On and RightOn for a key of
	// several columns, which pair off in order. A key with a null in it is null.
	OnColumns, RightOnColumns []string
	// Columns are the input's columns to merge, by default all but the key.
	Columns []string
	// Types states the types of new columns, which are otherwise the input's.
	Types map[string]arrow.DataType
	// Update sets existing columns in the matched rows, and keeps the rest. Except in
	// [MergeFragment], the input's other columns are added, in a commit just before.
	Update bool
	// AllowEmpty lets files without rows succeed, and commit nothing.
	AllowEmpty bool
	// Pinned says that the input's addresses come from the very version of the table
	// that is given. Without it they are refused if any row may ever have moved.
	Pinned bool

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Input is a file, folder or glob of Parquet, Arrow IPC, CSV or JSON Lines, or a
// Lance table. The fields after URI settle what text leaves open, and are found
// out where they are empty.
type Input struct {
	URI string
	// StorageOptions default to the table's.
	StorageOptions map[string]string

	// Delimiter is one character, or "tab".
	Delimiter string
	// Decimal is "." or ",".
	Decimal string
	// DateOrder is "dmy" or "mdy".
	DateOrder string
	// Encoding is a name such as "windows-1252".
	Encoding string
	// Multiline says that rows may span lines, even if the first ones do not.
	Multiline bool

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Summary is the outcome of a merge.
type Summary struct {
	// Committed is false for an input without rows. Version is then the one that was
	// read, and otherwise the one that the merge made.
	Committed bool     `json:"committed"`
	Version   uint64   `json:"version"`
	Columns   []Column `json:"columns"`
	Update    bool     `json:"update"`
	// RowsMatched counts the table's rows that got values, and RowsUnmatched its
	// other rows, which are null or after an update as they were.
	RowsMatched   int64 `json:"rows_matched"`
	RowsUnmatched int64 `json:"rows_unmatched"`
	InputRows     int64 `json:"input_rows"`
	// InputRowsUnmatched counts those that matched nothing in the version that was planned on.
	InputRowsUnmatched int64 `json:"input_rows_unmatched"`
	// RowsResumed counts the matched rows that an earlier run had written.
	RowsResumed int64 `json:"rows_resumed"`
	// CatchUpRounds is how often the commit took in what other writers had changed.
	CatchUpRounds int `json:"catch_up_rounds,omitempty"`
	// Fragments counts those that got a file, and Bytes is the files' size.
	Fragments int   `json:"fragments"`
	Bytes     int64 `json:"bytes"`
	// StaleIndexes are those that an update took fragments out of.
	StaleIndexes []StaleIndex `json:"stale_indexes,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`
}

// StaleIndex is an index that lost fragments. Queries stay right, but scan those
// fragments until the index is refreshed.
type StaleIndex struct {
	Name string `json:"name"`
	// Fragments counts those that it lost.
	Fragments int `json:"fragments"`
	// Refresh is a shell command that refreshes it, without any secret storage options.
	// It is empty for a kind of index that only Lance's own optimize_indices can refresh.
	Refresh string `json:"refresh,omitempty"`
}

// Column is a column that was merged.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Added marks a new column in an update.
	Added bool `json:"added,omitempty"`
}
