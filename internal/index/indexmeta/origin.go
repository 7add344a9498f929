// Package indexmeta lists, describes and checks the segments of a table's indexes:
// which fragments each may claim, and which segments a new one replaces.
package indexmeta

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance"
)

// stamp records the state of one column in one fragment: its data files, and how
// many rows were deleted. Fragment ids alone prove nothing, since an overwrite
// may start them again.
func stamp(table *lance.Table, fragmentID uint32, fieldID int32) string {
	fragment, _ := table.Fragment(fragmentID)
	return fmt.Sprintf("%s/%d", table.DataFingerprint(fragmentID, fieldID), fragment.DeletedRows)
}

// Change is a fragment that a segment no longer describes.
type Change struct {
	Fragment uint32
	// Gone says that the fragment no longer exists.
	Gone   bool
	reason string
}

func (c Change) String() string { return fmt.Sprintf("fragment %d %s", c.Fragment, c.reason) }

// Changes returns the fragments whose live rows the segment may not hold in table.
// Rows deleted since do no harm: readers mask them.
func Changes(ctx context.Context, table *lance.Table, s Segment) ([]Change, error) {
	if len(s.Stamps) != len(s.Fragments) {
		return nil, fmt.Errorf("it has %d fragments and %d stamps: it was edited or damaged", len(s.Fragments), len(s.Stamps))
	}
	var changes []Change
	var hadDeletions []deletions
	for i, id := range s.Fragments {
		data, count, _ := strings.Cut(s.Stamps[i], "/")
		deleted, err := strconv.ParseUint(count, 10, 64)
		_, exists := table.Fragment(id)
		switch {
		case !exists:
			changes = append(changes, Change{id, true, "no longer exists: it was compacted, deleted or overwritten"})
		case data != table.DataFingerprint(id, s.FieldID):
			changes = append(changes, Change{id, false, "holds other data now: the column was rewritten or the table overwritten"})
		case err != nil:
			return nil, fmt.Errorf("fragment %d has the damaged stamp %q", id, s.Stamps[i])
		case deleted > 0 && table.Version() != s.StampedAt:
			hadDeletions = append(hadDeletions, deletions{id, deleted})
		}
	}
	revived, err := revivals(ctx, table, s.StampedAt, hadDeletions)
	return append(changes, revived...), err
}

// deletions is how many of a fragment's rows a segment left out.
type deletions struct {
	fragment uint32
	rows     uint64
}

// revivals finds fragments in which restoring an old version brought back rows
// that the segment left out as deleted.
func revivals(ctx context.Context, table *lance.Table, stampedAt uint64, fragments []deletions) ([]Change, error) {
	if len(fragments) == 0 {
		return nil, nil
	}
	then, err := pastVersion(ctx, table, stampedAt)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, had := range fragments {
		id := had.fragment
		now, err := table.DeletedRows(ctx, id)
		if err != nil {
			return nil, err
		}
		var revived bool
		if then == nil {
			// That version has been cleaned up, and only the count is left to go by.
			revived = now.GetCardinality() < had.rows
		} else if before, err := then.DeletedRows(ctx, id); err != nil {
			return nil, err
		} else {
			revived = !roaring.AndNot(before, now).IsEmpty()
		}
		if revived {
			changes = append(changes, Change{id, false, "has rows that were deleted then: the table was restored"})
		}
	}
	return changes, nil
}
