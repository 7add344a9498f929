package conflict

import (
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// MaxFieldID returns the highest field id that is or may still be in use: in the
// schema, in a data file that holds a dropped column, or in the high-water mark.
func MaxFieldID(m *tablepb.Manifest) int32 {
	highest := int32(-1)
	if m.MaxFieldId != nil {
		highest = *m.MaxFieldId
	}
	for _, f := range m.Fields {
		highest = max(highest, f.Id)
	}
	for _, fragment := range m.Fragments {
		for _, file := range fragment.Files {
			for _, id := range file.FieldIds {
				highest = max(highest, id)
			}
		}
	}
	return highest
}

// Moved returns the fragments from which rows have moved, or may have, to other
// fragments. Rows that are still in such a fragment are where they were.
func (r Race) Moved() (*roaring.Bitmap, error) {
	moved := roaring.New()
	for _, c := range r.History {
		for _, from := range []*roaring.Bitmap{c.Compacted, c.Updated} {
			if from != nil {
				moved.Or(from)
			}
		}
	}
	if !r.saw(Forgotten) {
		return moved, nil
	}
	latest := map[uint64]*tablepb.Fragment{}
	for _, f := range r.Latest.Manifest.Fragments {
		latest[f.Id] = f
	}
	grew := r.grew()
	for _, was := range r.Read.Manifest.Fragments {
		now := latest[was.Id]
		if now != nil && !sharesData([]*tablepb.Fragment{was}, []*tablepb.Fragment{now}) {
			return nil, conflictf("fragment %d has other files now, and the versions that would say why were cleaned up", was.Id)
		}
		if grew && (now == nil || !proto.Equal(was.Deletions, now.Deletions)) {
			moved.Add(uint32(was.Id))
		}
	}
	return moved, nil
}

// CheckFields makes sure that fields are still those that were read, and take the same values.
func (r Race) CheckFields(ids []int32) error {
	for _, id := range ids {
		if err := r.checkValuesFit(r.Read.field(id)); err != nil {
			return err
		}
	}
	return nil
}

// CheckColumnFiles decides whether files that were written for some fragments
// still line up with their rows. Their values were worked out from the fields in
// basis, and moved is what [Race.Moved] gave. Rows that were deleted or appended
// meanwhile do no harm.
func (r Race) CheckColumnFiles(fragments, moved *roaring.Bitmap, basis []int32) error {
	if moved.Intersects(fragments) {
		return conflictf("a compaction or an update has moved rows of fragment %d, which would miss their new values", roaring.And(moved, fragments).Minimum())
	}
	return r.checkNotRewritten(fragments, basis)
}

// CheckSameKeys makes sure that no row has come, or may have got other values in the given fields.
func (r Race) CheckSameKeys(ids []int32) error {
	if r.grew() {
		return conflictf("the table has new fragments, whose rows would miss their values")
	}
	return r.checkNotRewritten(fragmentIDs(r.Latest.Manifest.Fragments), ids)
}

func (r Race) checkNotRewritten(fragments *roaring.Bitmap, ids []int32) error {
	for _, id := range ids {
		for fragment := range roaring.Values(fragments) {
			if now := r.Latest.Fingerprint(fragment, id); now != "" && now != r.Read.Fingerprint(fragment, id) {
				return conflictf("column %q was rewritten in fragment %d", r.Read.field(id).Name, fragment)
			}
		}
	}
	return nil
}

// CheckNewFields decides whether the names and ids of new fields are still free.
func (r Race) CheckNewFields(fields []*filepb.Field) error {
	for _, f := range fields {
		if f.ParentId == -1 && slices.ContainsFunc(r.Latest.Manifest.Fields, func(other *filepb.Field) bool {
			return other.ParentId == -1 && strings.EqualFold(other.Name, f.Name)
		}) {
			return conflictf("a column %q was added meanwhile", f.Name)
		}
	}
	if first := fields[0]; first.Id <= MaxFieldID(r.Latest.Manifest) {
		return conflictf("another new column took field id %d, which was meant for %q", first.Id, first.Name)
	}
	return nil
}

// CheckSameParts makes sure that no field was added inside the given ones, since
// files that replace them would lack it.
func (r Race) CheckSameParts(ids []int32) error {
	for _, now := range r.Latest.Manifest.Fields {
		if slices.Contains(ids, now.ParentId) && !slices.Contains(ids, now.Id) {
			return conflictf("field %q was added to a column that is being updated", now.Name)
		}
	}
	return nil
}
