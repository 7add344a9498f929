// Package index describes Lance indexes, and commits, lists and drops them.
//
// An index is one or more segments under one name, each covering other
// fragments. Making one takes up to three steps, which a scheduler of your own
// can run on different machines: build segments, merge some of them, and commit
// them all in one transaction. Package index/build does the first two in the
// calling process, and package pipelines does all three on a Beam runner.
package index

import (
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Options says which index to build.
type Options struct {
	// Column is a column's name, or a dotted path to a nested field.
	Column string
	// Type is a name such as btree or ivf_pq, in any letter case. An incremental
	// build can leave it and Column to the existing index.
	Type string
	// Name defaults to <column>_idx. If an index that serves other queries has that
	// name, the default is <column>_idx_2, and so on.
	Name string
	// NumSegments is lowered to the number of fragments. It does not limit
	// parallelism. The default is one for every 250 million rows, or more for a
	// very wide column.
	NumSegments int
	// Fragments, if not nil, limits the build to the fragments with these ids.
	// Segments of the index that cover none of them stay.
	Fragments []uint32
	// Incremental limits the build to fragments that the index does not cover
	// yet, and follows its settings. It also drops segments whose fragments are
	// all gone, and merges small ones once there are many.
	Incremental bool
	// NoReplace refuses to replace an index, or segments, of the same name.
	NoReplace bool
	// Uncommitted leaves the table as it is, and returns the segments.
	Uncommitted bool
	// LanceVersion is the major number of the oldest Lance that must be able to use
	// the index, such as 14. The default is the release that last wrote the table.
	LanceVersion int

	// Params are the settings of one type of index, and so also say the Type,
	// such as a btree.Params or a vector.Params.
	Params Params
	// Settings is another way to give those of the first six types. Use one or the other.
	Settings

	_ [0]func() // no unkeyed literals and no ==, so that fields can be added
}

// Params is what each type of index declares for its settings.
type Params = indexkind.Params

// Settings tunes an index. A zero field takes its default. New settings are only in [Params].
type Settings struct {
	// PageSize is the rows in a page of a btree, which a lookup reads whole.
	// The default is 4096.
	PageSize int
	// Prefetch is how many pages of each sorted run a btree's merge reads ahead.
	// The default suits the store.
	Prefetch int
	// RowsPerZone is the rows that a zonemap summarises together. The default is 8192.
	RowsPerZone int

	// Metric is a vector index's distance: l2, cosine or dot. The default is that
	// of the index that is replaced, or else l2.
	Metric string
	// NumPartitions defaults to what suits a segment's rows.
	NumPartitions int
	// NumSubVectors is for ivf_pq, and must divide the dimension.
	NumSubVectors int
	// NumBits is the size of an ivf_pq code: 8, the default, or 4.
	NumBits int
	// Seed drives sampling and training. The same seed gives the same model.
	Seed uint64
	// Model is the path or URI of a stored model: the one to build with, or
	// where to store the one that is trained.
	Model string
	// Centroids and Codebook are .npy files of values that were trained elsewhere.
	Centroids string
	Codebook  string
}

// Summary is the result of a build.
type Summary struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Column string `json:"column"`
	// Committed is false for an uncommitted build, and when there was nothing to do.
	Committed bool `json:"committed"`
	// Version is the table version that was committed, or else the one read.
	Version uint64 `json:"version"`
	// Rows counts the rows in the new segments, and RowsRead those that came from
	// the table in this run, rather than from older segments or an earlier run.
	Rows     int64 `json:"rows"`
	RowsRead int64 `json:"rows_read"`
	// RowsResumed counts the rows that an earlier run had finished.
	RowsResumed int64 `json:"rows_resumed"`
	// Skipped counts the rows that cannot be indexed, by reason.
	Skipped   map[string]int64 `json:"skipped,omitempty"`
	Fragments int              `json:"fragments"`
	Bytes     int64            `json:"bytes"`
	// Replaced counts the segments that were removed.
	Replaced int `json:"replaced"`
	// ReplacedType and ReplacedMetric describe the index that a rebuild removed.
	ReplacedType   string `json:"replaced_type,omitempty"`
	ReplacedMetric string `json:"replaced_metric,omitempty"`
	// Metric is set for a vector index.
	Metric   string    `json:"metric,omitempty"`
	Warnings []string  `json:"warnings,omitempty"`
	Segments []Segment `json:"segments"`
}

// Report is the result of checking an index against its table.
type Report struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Column   string `json:"column"`
	Version  uint64 `json:"version"`
	Segments int    `json:"segments"`
	// Rows counts the rows that the index covers. Queries scan the uncovered ones.
	Rows          int64 `json:"rows"`
	UncoveredRows int64 `json:"uncovered_rows"`
	OK            bool  `json:"ok"`
	// Fault is the first thing that is wrong, unless OK.
	Fault *Fault `json:"fault,omitempty"`
	// Quality is set for a vector index.
	Quality *Quality `json:"quality,omitempty"`
}

// Fault is something wrong with a segment.
type Fault struct {
	Segment string `json:"segment"`
	// Address is that of the first wrong row, if the fault has one.
	Address *uint64 `json:"address,omitempty"`
	Reason  string  `json:"reason"`
}

// Quality is how well a vector index answers: its recall, and the balance of its partitions.
type Quality = indexkind.Quality

// Segment describes a segment's files and what they were built from. It is all
// that a merge or a commit needs, and goes to JSON or bytes and back.
type Segment = indexmeta.Segment

// File is a file in a segment's folder.
type File = lance.IndexFile
