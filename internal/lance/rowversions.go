package lance

import (
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/rowids"
)

// stamp records that this version changed the rows at some offsets, or all rows.
func (d *draft) stamp(f *tablepb.Fragment, offsets []byte) (err error) {
	var versions []byte
	switch inline := f.GetUpdatedAtInline(); {
	case !d.latest.HasStableRowIDs():
		return nil
	case len(offsets) == 0:
		_, versions, err = rowids.EncodeNew(0, f.PhysicalRows, d.next.Manifest.Version)
	case f.UpdatedAt == nil:
		return nil // the other rows have no version, and none can be made up
	case inline == nil:
		return errors.New("its row versions are kept in a data file, where they cannot be updated")
	default:
		var changed *roaring.Bitmap
		if changed, err = rowids.DecodeBitmap(offsets); err == nil {
			versions, err = rowids.Restamp(inline, f.PhysicalRows, changed, d.next.Manifest.Version)
		}
	}
	f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
	return err
}
