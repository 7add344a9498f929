package maintain

import "encoding/json"

// Status is the state of a table, and what a run would do about it.
type Status struct {
	Table string `json:"table"`
	// Name is the table's in a namespace, if a command named it so.
	Name string `json:"name,omitempty"`
	// Healthy says that no step but a clean-up is due, and that no index is unusable.
	Healthy bool `json:"healthy"`
	// Error is set if the table could not be read, and then nothing below is.
	Error string `json:"error,omitempty"`
	Stats
	FragmentSizes []SizeRange `json:"fragment_sizes"`
	// A clean-up would remove ExpiredVersions, and free ReclaimableBytes.
	ExpiredVersions  int      `json:"expired_versions"`
	ReclaimableBytes int64    `json:"reclaimable_bytes"`
	Indexes          []Index  `json:"indexes"`
	Steps            []Step   `json:"steps"`
	Warnings         []string `json:"warnings,omitempty"`

	_ [0]func()
}

// SizeRange counts the fragments that have at least MinRows live rows, and too few for the next.
type SizeRange struct {
	MinRows   int64 `json:"min_rows"`
	Fragments int   `json:"fragments"`

	_ [0]func()
}

// Index is an index in brief.
type Index struct {
	Name     string                     `json:"name"`
	Type     string                     `json:"type"`
	Column   string                     `json:"column"`
	Settings map[string]json.RawMessage `json:"settings"`
	// State is ready, untrained, unsupported if only stock Lance can refresh the index, or
	// unusable if its files are missing or damaged. Problem says why.
	State    string `json:"state"`
	Problem  string `json:"problem,omitempty"`
	Segments int    `json:"segments"`
	Bytes    int64  `json:"bytes"`
	// Rows are covered, and are the share Coverage of the table's.
	Rows          int64   `json:"rows"`
	UncoveredRows int64   `json:"uncovered_rows"`
	Coverage      float64 `json:"coverage"`

	_ [0]func()
}
