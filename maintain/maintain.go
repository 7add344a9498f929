// Package maintain describes a table's health, and the run that restores it. Package
// pipelines has the two calls: Status and Maintain.
//
// A run compacts the table, brings its indexes up to date and removes its old versions,
// as far as each is due.
package maintain

import "time"

// Options is the policy. A zero field takes the table's config value, or else its default.
type Options struct {
	// A version is removed only if it meets both OlderThan and RetainVersions. OlderThan
	// is 7 days if neither is set. Their keys are under lance.auto_cleanup.
	OlderThan      *time.Duration
	RetainVersions int
	// Skip leaves out any of compact, index, retrain and cleanup. It adds to the
	// config's lancebeam.maintain.skip.
	Skip []string
	// Verify checks every index against the rows, before any version is removed.
	Verify bool
	// Deadline, unless zero, is when the running job is interrupted and no other begins.
	// That is no error, and the next run reuses the job's finished work.
	Deadline time.Time
	// LanceVersion is the oldest major release of Lance that must be able to use the
	// indexes. The default is the one that last wrote the table.
	LanceVersion int

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Summary is what a run did to one table.
type Summary struct {
	Table string `json:"table"`
	// Name is the table's in a namespace, if a command named it so.
	Name string `json:"name,omitempty"`
	// Error has every failure. Stopped says that the deadline came first.
	Error    string   `json:"error,omitempty"`
	Stopped  bool     `json:"stopped"`
	Steps    []Step   `json:"steps"`
	Before   Stats    `json:"before"`
	After    Stats    `json:"after"`
	Warnings []string `json:"warnings,omitempty"`

	_ [0]func()
}

// Step is one job, and why it is due.
type Step struct {
	// Action is compact, refresh, merge, train, verify or cleanup.
	Action string `json:"action"`
	Index  string `json:"index,omitempty"`
	Reason string `json:"reason"`
	// A step that has run has its Seconds, and either a Result in words or an Error.
	Result  string  `json:"result,omitempty"`
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`

	_ [0]func()
}

// Stats describe one version of a table, and its folder.
type Stats struct {
	Version     uint64 `json:"version"`
	Versions    int    `json:"versions"`
	Rows        int64  `json:"rows"`
	DeletedRows int64  `json:"deleted_rows"`
	Fragments   int    `json:"fragments"`
	// SmallFragments have less than half of a compaction's target size.
	SmallFragments int `json:"small_fragments"`
	Segments       int `json:"segments"`
	// Coverage is that of the index which covers the smallest share of the rows.
	Coverage float64 `json:"coverage"`
	// DataBytes and IndexBytes are this version's. Bytes is all that the folder holds.
	DataBytes  int64 `json:"data_bytes"`
	IndexBytes int64 `json:"index_bytes"`
	Bytes      int64 `json:"bytes"`

	_ [0]func()
}
