package lance

import (
	"context"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// stamp records that this version changed the rows at some offsets, or all rows.
// The versions of the other rows must be in the manifest.
func (d *draft) stamp(f *tablepb.Fragment, offsets []byte) error {
	if !d.latest.HasStableRowIDs() || len(offsets) > 0 && f.UpdatedAt == nil {
		return nil // the other rows have no version, and none can be made up
	}
	versions, err := restamped(f, offsets, d.next.Manifest.Version)
	f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
	return err
}

func restamped(f *tablepb.Fragment, offsets []byte, version uint64) ([]byte, error) {
	if len(offsets) == 0 {
		_, versions, err := rowids.EncodeNew(0, f.PhysicalRows, version)
		return versions, err
	}
	changed, err := rowids.DecodeBitmap(offsets)
	if err != nil {
		return nil, err
	}
	return rowids.Restamp(f.GetUpdatedAtInline(), f.PhysicalRows, changed, version)
}

// inlineRowVersions moves a fragment's last-updated versions from a hidden
// column into the manifest, as stock Lance does before it changes some of them.
func (t *Table) inlineRowVersions(ctx context.Context, f *tablepb.Fragment) error {
	if f.GetUpdatedAtColumn() == nil {
		return nil
	}
	var runs rowids.VersionRuns
	if err := t.readHiddenColumn(ctx, f, updatedAtField, runs.Append); err != nil {
		return fmt.Errorf("row versions: %w", err)
	}
	versions, err := runs.Encode()
	f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
	return err
}
