package indexmeta

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Stale finds the segments that may hold old entries for rows which other
// segments are about to cover. Stock Lance joins the answers of a scalar index's
// segments before it masks what they do not cover, so such an entry would match
// again. Merging a segment, even alone, removes them.
//
// An entry outlives its value when the column is rewritten in place or, if ids
// are stable row ids, when an update moves the row. A table does not record
// which segment had the row, so Stale errs towards suspicion.
type Stale struct {
	// Release is the oldest major release of Lance that reads the table, or 0 for any. Where it
	// masks old entries, only a column that is known to be rewritten raises suspicion.
	Release int

	table   *lance.Table
	kind    indexkind.Kind
	fieldID int32
	// claimed is what the index's segments claim, deleted fragments included.
	claimed *roaring.Bitmap
	// past has nil for a version that was cleaned up.
	past map[uint64]*lance.Table
}

// NewStale prepares to judge segments of the named index.
func NewStale(ctx context.Context, table *lance.Table, kind indexkind.Kind, name string, fieldID int32) (*Stale, error) {
	s := &Stale{table: table, kind: kind, fieldID: fieldID, claimed: roaring.New(), past: map[uint64]*lance.Table{table.Version(): table}}
	segments, err := table.Indexes(ctx)
	for _, segment := range segments {
		if segment.Name == name {
			s.claimed.Or(segment.Fragments)
		}
	}
	return s, err
}

// masksOldEntriesSince is the first release that ignores a segment's addresses, and a
// full-text segment's row ids, in fragments which the segment no longer covers.
const masksOldEntriesSince = 15

// MasksOldEntries reports whether a major release of Lance ignores a segment's old entries.
func MasksOldEntries(release int, kind indexkind.Kind, segment indexkind.Stored) bool {
	return release >= masksOldEntriesSince && (!segment.HoldsRowIDs || kind.Traits().Serves == indexkind.Words)
}

// MayHoldStaleEntries reports whether a segment may hold entries for rows of other fragments.
func (s *Stale) MayHoldStaleEntries(ctx context.Context, segment indexkind.Stored, others *roaring.Bitmap) (bool, error) {
	if !s.kind.Traits().OldEntriesMatch || others.IsEmpty() {
		return false, nil
	}
	then, err := s.at(ctx, segment.TableVersion)
	if err != nil {
		return false, err
	}
	masked := MasksOldEntries(s.Release, s.kind, segment)
	switch {
	case then != nil:
	case masked:
		return false, nil
	case segment.HoldsRowIDs:
		return s.haveOldRowIDs(ctx, others, segment.TableVersion)
	default:
		return !s.lookAppended(others), nil
	}
	var added []lance.FragmentRows
	for id := range roaring.Values(others) {
		if _, existed := then.Fragment(id); !existed {
			added = append(added, lance.FragmentRows{Fragment: id})
		} else if then.DataFingerprint(id, s.fieldID) != s.table.DataFingerprint(id, s.fieldID) {
			return true, nil
		}
	}
	if len(added) == 0 || masked {
		return false, nil
	}
	if segment.HoldsRowIDs {
		return s.haveRowIDBelow(ctx, added, then.NextRowID())
	}
	// A compaction takes the old entries of a rewritten fragment along to a new one.
	gone := roaring.AndNot(Fragments(then), Fragments(s.table))
	return !roaring.AndNot(gone, s.claimed).IsEmpty(), nil
}

func (s *Stale) at(ctx context.Context, version uint64) (*lance.Table, error) {
	then, known := s.past[version]
	if known {
		return then, nil
	}
	then, err := pastVersion(ctx, s.table, version)
	if err == nil {
		s.past[version] = then
	}
	return then, err
}

// pastVersion returns nil if the version has been cleaned up.
func pastVersion(ctx context.Context, table *lance.Table, version uint64) (*lance.Table, error) {
	then, err := OpenVersion(ctx, table.URI(), table.StorageOptions(), version)
	if errors.Is(err, errclass.ErrNotFound) {
		return nil, nil
	}
	return then, err
}

// OpenVersion opens one version of a table, or with 0 the newest.
func OpenVersion(ctx context.Context, uri string, storage map[string]string, version uint64) (*lance.Table, error) {
	return lance.Open(ctx, uri, lance.WithVersion(version), lance.WithStorageOptions(storage))
}

// OpenPlanned opens the whole of the version that a job was planned on.
func OpenPlanned(ctx context.Context, planned lance.Excerpt) (*lance.Table, error) {
	table, err := OpenVersion(ctx, planned.URI, planned.StorageOptions, planned.Version)
	if errors.Is(err, errclass.ErrNotFound) {
		return nil, errclass.Conflictf("version %d was cleaned up during the job", planned.Version)
	}
	return table, err
}

// lookAppended is all there is to go by without the past: the fragments follow
// those that the index claims, and each is the one file that an append writes.
func (s *Stale) lookAppended(fragments *roaring.Bitmap) bool {
	for id := range roaring.Values(fragments) {
		if s.table.CountDataFiles(id) > 1 {
			return false
		}
	}
	return s.claimed.IsEmpty() || fragments.Minimum() > s.claimed.Maximum()
}

// haveOldRowIDs reports whether some rows may have existed in a version that was cleaned
// up. Ids only grow, so the oldest version after it gives a bound.
func (s *Stale) haveOldRowIDs(ctx context.Context, fragments *roaring.Bitmap, version uint64) (bool, error) {
	later, err := s.table.OldestAfter(ctx, version)
	if errors.Is(err, errclass.ErrNotFound) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	var rows []lance.FragmentRows
	for id := range roaring.Values(fragments) {
		rows = append(rows, lance.FragmentRows{Fragment: id})
	}
	return s.haveRowIDBelow(ctx, rows, later.NextRowID())
}

func (s *Stale) haveRowIDBelow(ctx context.Context, rows []lance.FragmentRows, limit uint64) (bool, error) {
	reader, err := s.table.Scan(ctx, lance.ScanOptions{Columns: []string{lance.RowID}, Rows: rows})
	if err != nil {
		return false, err
	}
	defer reader.Release()
	for reader.Next() {
		for _, id := range reader.RecordBatch().Column(0).(*array.Uint64).Values() {
			if id < limit {
				return true, nil
			}
		}
	}
	return false, reader.Err()
}
