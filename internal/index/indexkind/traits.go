package indexkind

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/conflict"
)

// Traits are what the jobs need to know of a kind, so that none has to name it.
type Traits struct {
	conflict.Traits
	// Rank is lower for the kind to prefer where several can answer a filter: exact
	// ones first, and of those the one that reads least.
	Rank int
	// Alias is another name that users know the kind by.
	Alias string
	// Details is the name of the message in a segment's details.
	Details string
	// Serves is the same for kinds that can replace each other.
	Serves Queries
	// Versions are the index versions that it reads and writes, oldest first.
	Versions []Version
	// StockOnly are later versions, which stock Lance writes for settings that the kind lacks.
	StockOnly []int32
	// EntryPerRow says that each row is in exactly one entry or zone, unless it was skipped.
	EntryPerRow bool
	// EntryPerItem makes an exception of a column of lists, where each item has an entry.
	EntryPerItem bool
	// MaySkipRows says that some rows cannot be indexed, and leave no trace in a segment.
	MaySkipRows bool
	// OldEntriesMatch says that stock Lance returns an outdated entry of a row that
	// another segment covers now.
	OldEntriesMatch bool
}

// Queries is a family of queries, in words for the user.
type Queries string

// The queries that the kinds serve.
const (
	Comparisons Queries = "comparisons"
	Similarity  Queries = "vector searches"
	Equality    Queries = "tests for equality"
	Labels      Queries = "tests of a list's elements"
	Substrings  Queries = "searches for substrings"
	Words       Queries = "full-text searches"
	Paths       Queries = "filters on a JSON path"
)

// Version is one version of a kind's files.
type Version struct {
	Number int32
	// Since is the first major release of Lance that uses it. Zero means any.
	Since int
	// RowIDs says that it holds stable row ids, on a table that has them, rather
	// than row addresses.
	RowIDs bool
	// StableOnly says that it is written only to tables with stable row ids.
	// Elsewhere it would hold the same as the version before it.
	StableOnly bool
	// RightSince is the first major release that answers rightly from what we write,
	// and StableSince the same on a table with stable row ids.
	RightSince, StableSince int
}

// OneEntryPerRow applies EntryPerRow and EntryPerItem to a column.
func (t Traits) OneEntryPerRow(column arrow.DataType) bool {
	return t.EntryPerRow && (!t.EntryPerItem || column.ID() != arrow.LIST)
}

// Version finds a version by its number.
func (t Traits) Version(number int32) (Version, bool) {
	if i := slices.IndexFunc(t.Versions, func(v Version) bool { return v.Number == number }); i >= 0 {
		return t.Versions[i], true
	}
	return Version{}, false
}

// VersionFor returns the newest version that a major release of Lance uses.
func (t Traits) VersionFor(release int, stableRowIDs bool) Version {
	newest := t.Versions[0]
	for _, v := range t.Versions {
		if v.Since <= release && (stableRowIDs || !v.StableOnly) {
			newest = v
		}
	}
	return newest
}

// StoresRowIDs is the RowIDs of a version.
func (t Traits) StoresRowIDs(number int32) bool {
	v, _ := t.Version(number)
	return v.RowIDs
}
