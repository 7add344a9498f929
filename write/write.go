// Package write has the options and the result of a job that creates a table, appends
// to it or overwrites it. Packages transforms and pipelines run that job.
package write

import "github.com/apache/arrow-go/v18/arrow"

// Mode says what becomes of a table that exists. If there is none, every mode creates it.
type Mode string

const (
	// Create refuses it, with [io/fs.ErrExist]. It is the default.
	Create Mode = "create"
	// Append adds the rows. Their columns are matched with the table's by name, and one
	// that they lack is null.
	Append Mode = "append"
	// Overwrite makes a version that has just the new rows and their columns, and no index.
	Overwrite Mode = "overwrite"
)

// Options has Lance's names and defaults.
type Options struct {
	Mode Mode
	// Columns are the input's columns to write, by default all.
	Columns []string
	// Types states the types of new columns, which are otherwise the input's.
	Types map[string]arrow.DataType
	// AllowEmpty lets an append succeed if its files are empty, or text without rows.
	AllowEmpty bool
	// MaxRowsPerFile is 1,048,576 by default, and MaxBytesPerFile about 90 GiB.
	MaxRowsPerFile, MaxBytesPerFile int64
	// DataStorageVersion is "2.0", "2.1" or "2.2". The default is the table's, or the last.
	DataStorageVersion string
	// EnableStableRowIDs gives a new table row ids that survive updates and compaction.
	EnableStableRowIDs bool

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Summary is the outcome of a write.
type Summary struct {
	// Mode is what was done, which is Create if there was no table.
	Mode Mode `json:"mode"`
	// Committed is false for an append of no rows. Version is then the one that was read.
	Committed bool   `json:"committed"`
	Version   uint64 `json:"version"`
	Rows      int64  `json:"rows"`
	// RowsResumed counts those that an earlier run had written.
	RowsResumed int64    `json:"rows_resumed"`
	Fragments   int      `json:"fragments"`
	Bytes       int64    `json:"bytes"`
	Warnings    []string `json:"warnings,omitempty"`

	_ [0]func()
}
