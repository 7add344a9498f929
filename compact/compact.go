// Package compact describes a compaction, which packages pipelines and transforms run.
//
// A compaction joins small fragments and drops deleted rows. It remaps the table's
// indexes in the same commit, so that they cover what they did before.
package compact

// Options says what to compact. The names are stock Lance's. A zero field takes the
// table's config value under lance.compaction, or else its default.
type Options struct {
	// TargetRowsPerFragment is 1,048,576 by default. Smaller neighbours are joined.
	TargetRowsPerFragment int64
	// MaxBytesPerFile is 90 GiB by default. It is met by an estimate from the old files.
	MaxBytesPerFile int64
	// MinBytesPerFile is the size from which a fragment is not small, whatever its
	// rows. The default is 95% of MaxBytesPerFile.
	MinBytesPerFile int64
	// MaterializeDeletions, true by default, rewrites a fragment of any size once more
	// than MaterializeDeletionsThreshold of its rows are deleted, by default 0.1.
	MaterializeDeletions          *bool
	MaterializeDeletionsThreshold *float64
	// These bound what one run takes on, oldest fragments first.
	MaxSourceFragments, MaxSourceRows, MaxSourceBytes int64
	// ExcludedFragmentIDs are left as they are.
	ExcludedFragmentIDs []uint32
	// DataStorageVersion moves the table to a newer file version: 2.0, 2.1 or 2.2.
	// That rewrites every fragment.
	DataStorageVersion string
	// CompactionMode is reencode, try_binary_copy or force_binary_copy. By default,
	// encoded pages are copied only where they are large enough to read well.
	CompactionMode string

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Summary is the result of a compaction.
type Summary struct {
	// Committed is false if there was nothing to gain.
	Committed bool   `json:"committed"`
	Version   uint64 `json:"version"`

	FragmentsRemoved int `json:"fragments_removed"`
	FragmentsAdded   int `json:"fragments_added"`
	// Rows were rewritten. Of those, RowsCopied were not decoded, and RowsResumed were
	// reused from an earlier run. RowsDropped had been deleted, and are gone now.
	Rows        int64 `json:"rows"`
	RowsCopied  int64 `json:"rows_copied"`
	RowsResumed int64 `json:"rows_resumed"`
	RowsDropped int64 `json:"rows_dropped"`
	// BytesRemoved and BytesAdded are those of the data files.
	BytesRemoved int64 `json:"bytes_removed"`
	BytesAdded   int64 `json:"bytes_added"`

	Indexes  []Index  `json:"indexes"`
	Warnings []string `json:"warnings,omitempty"`

	_ [0]func()
}

// Index is an index that covers some of the compacted fragments.
type Index struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// SegmentsRemoved are rewritten into SegmentsAdded. Both are zero if the index holds
	// stable row ids, and only its list of fragments changes.
	SegmentsRemoved int `json:"segments_removed"`
	SegmentsAdded   int `json:"segments_added"`

	_ [0]func()
}
