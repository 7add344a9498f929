package lance

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Fragment is a run of rows that are stored together.
type Fragment struct {
	ID uint32
	// PhysicalRows includes the deleted ones.
	PhysicalRows, DeletedRows int64
}

func describeFragment(f *tablepb.Fragment) Fragment {
	return Fragment{ID: uint32(f.GetId()), PhysicalRows: int64(f.GetPhysicalRows()), DeletedRows: int64(f.GetDeletions().GetRows())}
}

// Fragments returns the table's fragments, in the order of a scan.
func (t *Table) Fragments() []Fragment {
	fragments := make([]Fragment, len(t.manifest.Fragments))
	for i, f := range t.manifest.Fragments {
		fragments[i] = describeFragment(f)
	}
	return fragments
}

// Fragment finds a fragment by its id.
func (t *Table) Fragment(id uint32) (Fragment, bool) {
	f, ok := t.fragments[id]
	return describeFragment(f), ok
}

func (t *Table) fragment(id uint32) (*tablepb.Fragment, error) {
	f, ok := t.fragments[id]
	if !ok {
		return nil, fmt.Errorf("version %d of table %s has no fragment %d", t.Version(), t.root, id)
	}
	return f, nil
}

// DataFingerprint identifies the stored values of one column in one fragment.
// It changes when they are rewritten or the table is overwritten, but not when
// rows are deleted, the column is renamed or other columns change. It is empty
// if there is no such fragment or column.
func (t *Table) DataFingerprint(fragmentID uint32, fieldID int32) string {
	fragment, path := t.fragments[fragmentID], t.fields[fieldID]
	if fragment == nil || path == nil {
		return ""
	}
	var identity []byte
	for _, unit := range storedUnits(path.stored().leaf()) {
		if file := holder(fragment, unit.ID); file != nil {
			identity = fmt.Appendf(identity, "%d %q ", unit.ID, file.Path)
		}
	}
	if identity == nil && len(fragment.Files) > 0 {
		// A column of nulls has no file, so another must tell this fragment from its namesakes.
		identity = []byte(fragment.Files[0].Path)
	}
	return fmt.Sprintf("%016x", xxh3.HashSeed(identity, fragment.PhysicalRows))
}

// holder returns the data file that has a field, or nil if the field is all null.
func holder(fragment *tablepb.Fragment, fieldID int32) *tablepb.DataFile {
	for _, file := range fragment.Files {
		if slices.Contains(file.FieldIds, fieldID) {
			return file
		}
	}
	return nil
}

// isUnit reports whether a field is stored whole, in one file.
func isUnit(f *schema.Field) bool {
	return len(f.Children) == 0 || f.MarkedPacked() || f.MarkedBlob()
}

// storedUnits returns the parts of f that can each be in a different file.
func storedUnits(f *schema.Field) []*schema.Field {
	if isUnit(f) {
		return []*schema.Field{f}
	}
	var units []*schema.Field
	for _, child := range f.Children {
		units = append(units, storedUnits(child)...)
	}
	return units
}

// stored cuts p off at a field that is stored whole.
func (p fieldPath) stored() fieldPath {
	if i := slices.IndexFunc(p, isUnit); i >= 0 {
		return p[:i+1]
	}
	return p
}

// DeletedRows returns the physical offsets of a fragment's deleted rows.
func (t *Table) DeletedRows(ctx context.Context, fragmentID uint32) (*roaring.Bitmap, error) {
	f, err := t.fragment(fragmentID)
	if err != nil {
		return nil, err
	}
	deleted, err := t.readDeletions(ctx, f)
	return deleted, inFragment(f, err)
}

func inFragment(f *tablepb.Fragment, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("fragment %d: %w", f.Id, err)
}

func (t *Table) readDeletions(ctx context.Context, f *tablepb.Fragment) (*roaring.Bitmap, error) {
	d := f.Deletions
	if d == nil {
		return roaring.New(), nil
	}
	decode := rowids.DecodeArrowDeletions
	if d.Format == tablepb.DeletionFile_ROARING {
		decode = rowids.DecodeBitmap
	} else if d.Format != tablepb.DeletionFile_ARROW {
		return nil, fmt.Errorf("deletion file format %d is not supported", d.Format)
	}
	data, source := d.Inline, "the list of deleted rows in the manifest"
	if data == nil {
		path, err := t.locate(d.BaseId, manifest.DeletionsDir, manifest.DeletionFileName(f.Id, d))
		if err != nil {
			return nil, err
		}
		if data, err = path.ReadAll(ctx, manifest.MaxSize); err != nil {
			return nil, err
		}
		source = "deletion file " + path.String()
	}
	deleted, err := decode(data)
	switch {
	case err != nil:
	case !deleted.IsEmpty() && uint64(deleted.Maximum()) >= f.PhysicalRows:
		err = fmt.Errorf("it names row %d, but there are %d rows", deleted.Maximum(), f.PhysicalRows)
	case d.Rows != 0 && d.Rows != deleted.GetCardinality():
		err = fmt.Errorf("it names %d rows, but the manifest says %d", deleted.GetCardinality(), d.Rows)
	default:
		return deleted, nil
	}
	return nil, fmt.Errorf("%s is damaged: %w", source, err)
}

// smallReads is how many reads of metadata are in flight at once.
const smallReads = 16

// recount takes row counts from the files where the manifest has none. The
// releases that did not sign their manifests also wrote wrong ones.
func (t *Table) recount(ctx context.Context) error {
	unsigned := t.manifest.Writer == nil
	doubtful := slices.DeleteFunc(slices.Clone(t.manifest.Fragments), func(f *tablepb.Fragment) bool {
		return !unsigned && f.PhysicalRows != 0 && (f.Deletions == nil || f.Deletions.Rows != 0)
	})
	return store.InParallel(ctx, len(doubtful), smallReads, func(ctx context.Context, i int) error {
		return inFragment(doubtful[i], t.recountFragment(ctx, doubtful[i]))
	})
}

func (t *Table) recountFragment(ctx context.Context, f *tablepb.Fragment) error {
	if len(f.Files) > 0 {
		rows, err := t.rowsInFile(ctx, f.Files[0])
		if err != nil {
			return err
		}
		f.PhysicalRows = uint64(rows)
	}
	if f.Deletions == nil {
		return nil
	}
	f.Deletions.Rows = 0
	deleted, err := t.readDeletions(ctx, f)
	if err == nil {
		f.Deletions.Rows = deleted.GetCardinality()
	}
	return err
}

func (t *Table) checkCounts() error {
	for _, f := range t.manifest.Fragments {
		if f.PhysicalRows > math.MaxUint32 || f.Deletions.GetRows() > f.PhysicalRows {
			return fmt.Errorf("fragment %d cannot have %d rows with %d deleted", f.Id, f.PhysicalRows, f.Deletions.GetRows())
		}
	}
	return nil
}
