// Package conflict decides whether a change that was prepared on one version of
// a table still holds on a newer one. Its functions do no I/O.
//
// The rules compare the two versions wherever that settles the matter, since
// clean-up may have removed the transactions between them.
package conflict

import (
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

func conflictf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errclass.ErrConflict, fmt.Sprintf(format, args...))
}

func incompatiblef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errclass.ErrIncompatible, fmt.Sprintf(format, args...))
}

// Kind is the sort of a change, as far as the rules care.
type Kind int

// The kinds of change. Harmless ones may add, delete or update rows, but leave
// every value in the place where it was.
const (
	Harmless Kind = iota
	Compacted
	ColumnsRewritten
	Overwritten
	Restored
	Unknown
	// Forgotten stands for one or more versions whose transactions are gone.
	Forgotten
)

// Change is what the rules need of one transaction.
type Change struct {
	Version uint64
	Kind    Kind
	// Compacted holds the fragments that a compaction replaced.
	Compacted *roaring.Bitmap
	// Updated holds the fragments from which an update moved rows to new ones.
	Updated *roaring.Bitmap
	// FieldIDs is the schema that the change set, if it set one.
	FieldIDs []int32
}

// Describe sums up the transaction that made a version. It may be nil.
func Describe(version uint64, txn *tablepb.Transaction) Change {
	c := Change{Version: version}
	switch op := txn.GetOperation().(type) {
	default:
		if c.Kind = Unknown; txn == nil {
			c.Kind = Forgotten
		}
	case *tablepb.Transaction_Append_, *tablepb.Transaction_Delete, *tablepb.Transaction_CreateIndex_,
		*tablepb.Transaction_ReserveFragments, *tablepb.Transaction_Configure, *tablepb.Transaction_UpdateMemWal,
		*tablepb.Transaction_Clone, *tablepb.Transaction_AddBases:
		c.Kind = Harmless
	case *tablepb.Transaction_Overwrite_:
		c.Kind = Overwritten
	case *tablepb.Transaction_Restore:
		c.Kind = Restored
	case *tablepb.Transaction_Compact_:
		c.Kind, c.Compacted = Compacted, fragmentIDs(op.Compact.Before)
		for _, group := range op.Compact.Groups {
			c.Compacted.Or(fragmentIDs(group.Before))
		}
	case *tablepb.Transaction_Merge_:
		c.Kind, c.FieldIDs = ColumnsRewritten, fieldIDs(op.Merge.Fields)
	case *tablepb.Transaction_Project_:
		c.FieldIDs = fieldIDs(op.Project.Fields)
	case *tablepb.Transaction_ReplaceData:
		c.Kind = ColumnsRewritten
	case *tablepb.Transaction_Update_:
		if op.Update.Mode != 0 || len(op.Update.RewrittenFieldIds) > 0 {
			c.Kind = ColumnsRewritten
		}
		if op.Update.Mode == 0 && len(op.Update.Added) > 0 {
			c.Updated = fragmentIDs(op.Update.Changed)
			for _, id := range op.Update.RemovedIds {
				c.Updated.Add(uint32(id))
			}
		}
	}
	return c
}

func fragmentIDs(fragments []*tablepb.Fragment) *roaring.Bitmap {
	ids := roaring.New()
	for _, f := range fragments {
		ids.Add(uint32(f.Id))
	}
	return ids
}

func fieldIDs(fields []*filepb.Field) []int32 {
	ids := make([]int32, len(fields))
	for i, f := range fields {
		ids[i] = f.Id
	}
	return ids
}

// State is one version of a table.
type State struct {
	Manifest *tablepb.Manifest
	// Fingerprint identifies the files that hold a field in a fragment. It is
	// empty if there is no such fragment.
	Fingerprint func(fragment uint32, field int32) string
}

func (s State) field(id int32) *filepb.Field {
	if i := slices.IndexFunc(s.Manifest.Fields, func(f *filepb.Field) bool { return f.Id == id }); i >= 0 {
		return s.Manifest.Fields[i]
	}
	return nil
}

// Race is the version that a change was prepared on, the newest version, and
// what led from one to the other.
type Race struct {
	Read, Latest State
	History      []Change
}

func (r Race) saw(kind Kind) bool {
	return slices.ContainsFunc(r.History, func(c Change) bool { return c.Kind == kind })
}

// grew reports whether the newest version has a fragment that the one read had not.
func (r Race) grew() bool {
	return !roaring.AndNot(fragmentIDs(r.Latest.Manifest.Fragments), fragmentIDs(r.Read.Manifest.Fragments)).IsEmpty()
}

// CheckTable holds for every operation: the table must still be the one that was read.
func (r Race) CheckTable() error {
	for _, c := range r.History {
		switch c.Kind {
		case Overwritten:
			return incompatiblef("version %d overwrote the table", c.Version)
		case Restored:
			return incompatiblef("version %d restored an older version", c.Version)
		case Unknown:
			return conflictf("version %d was made by an operation that is not known here", c.Version)
		}
	}
	if r.saw(Forgotten) && !sharesData(r.Read.Manifest.Fragments, r.Latest.Manifest.Fragments) {
		return conflictf("no data file of version %d is left, and the versions that would say why were cleaned up", r.Read.Manifest.Version)
	}
	return nil
}

func sharesData(read, latest []*tablepb.Fragment) bool {
	names := map[string]bool{}
	for _, fragment := range read {
		for _, file := range fragment.Files {
			names[file.Path] = true
		}
	}
	return len(names) == 0 || slices.ContainsFunc(latest, func(f *tablepb.Fragment) bool {
		return slices.ContainsFunc(f.Files, func(file *tablepb.DataFile) bool { return names[file.Path] })
	})
}

// checkField makes sure that a field is still the one that was read. The id
// alone does not prove it, because a dropped field's id can be given out again.
func (r Race) checkField(was *filepb.Field) error {
	now := r.Latest.field(was.Id)
	dropped := slices.ContainsFunc(r.History, func(c Change) bool {
		return c.FieldIDs != nil && !slices.Contains(c.FieldIDs, was.Id)
	})
	switch {
	case now == nil || dropped || now.LogicalType != was.LogicalType:
		return incompatiblef("column %q was dropped or given another type", was.Name)
	case now.Name != was.Name && r.saw(Forgotten):
		return conflictf("column %q was renamed or replaced", was.Name)
	}
	return nil
}

// checkValuesFit is checkField for a change that brings values, which may be null.
func (r Race) checkValuesFit(was *filepb.Field) error {
	err := r.checkField(was)
	if err == nil && was.Nullable && !r.Latest.field(was.Id).Nullable {
		return conflictf("column %q no longer allows nulls", was.Name)
	}
	return err
}
