package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// ColumnFile is a data file with some columns' values for every physical row of
// one fragment. It is in the table's data folder and file version.
type ColumnFile struct {
	Fragment uint32 `json:"fragment"`
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Rows     int64  `json:"rows"`
	// FieldIDs has the field that each of the file's columns holds.
	FieldIDs []int32 `json:"field_ids"`
	// Changed is the offsets that an update set, as a portable Roaring bitmap.
	// Only tables with stable row ids record them. Empty means all.
	Changed []byte `json:"changed,omitempty"`
	// Checked says that a commit has just found the file, so the next need not look.
	Checked bool `json:"-"`
}

// OutdatedError is a conflict that lies only in which rows have files. With files
// that suit Latest, the same change can be committed from there.
type OutdatedError struct {
	Latest *Table
	// Moved has the fragments from which rows have moved since the version read, or may have.
	Moved *roaring.Bitmap
	cause error
}

func (e *OutdatedError) Error() string { return e.cause.Error() }

func (e *OutdatedError) Unwrap() error { return e.cause }

// AddColumns adds nullable columns. Fragments without a file, such as those that
// were appended meanwhile, read as null. See [Table.CommitColumns] for the exception.
//
// It is a conflict if a compaction or an update has moved rows of a fragment
// with a file, or another writer has taken the columns' names or ids.
type AddColumns struct {
	Schema *arrow.Schema
	// MaxFieldID is what [Table.MaxFieldID] gave. The files number their fields
	// from the next id on, parents first.
	MaxFieldID int32
	Files      []ColumnFile
	// Basis has the ids of the fields by which the values were matched to rows. It
	// is a conflict if one has been rewritten in a fragment with a file.
	Basis []int32
	// AllRows makes it a conflict if any fragment is new, or has had Basis rewritten.
	AllRows bool
	// blanks are files without values. They suit their fragments whatever has happened to those.
	blanks []ColumnFile
}

func (op AddColumns) fields(t *Table) (*schema.Schema, error) {
	if op.Schema == nil || op.Schema.NumFields() == 0 {
		return nil, errors.New("there is no column to add")
	}
	return NewFields(op.Schema, op.MaxFieldID+1, t.fileVersion)
}

func (op AddColumns) check(ctx context.Context, read *Table) error {
	added, err := op.fields(read)
	if err != nil {
		return err
	}
	for _, f := range added.Fields {
		if !f.Nullable {
			return fmt.Errorf("new column %q must allow nulls", f.Name)
		}
		if read.Schema().HasField(f.Name) {
			return fmt.Errorf("the table already has a column %q", f.Name)
		}
	}
	return read.checkColumnFiles(ctx, op.Files, added, op.Basis)
}

func (op AddColumns) apply(_ context.Context, d *draft) error {
	added, err := op.fields(d.read)
	if err != nil {
		return err
	}
	if err := d.latest.CheckNoMemWAL(); err != nil && len(op.Files) > 0 {
		return err
	}
	fields := added.Proto().Fields
	if err := cmp.Or(d.judgeColumns(op.Files, op.Basis), d.race.CheckNewFields(fields)); err != nil {
		return err
	}
	if err := d.judgeRows(op.Files, op.Basis, nil, op.AllRows); err != nil {
		return err
	}
	files := slices.Concat(op.Files, op.blanks)
	if err := d.checkStructsStored(added, files); err != nil {
		return err
	}
	m := d.next.Manifest
	if m.Fields = append(m.Fields, fields...); m.MaxFieldId != nil {
		m.MaxFieldId = &fields[len(fields)-1].Id
	}
	_, err = d.attach(files, func(f *tablepb.Fragment, _ ColumnFile) error { return d.stamp(f, nil) })
	d.next.Transaction.Operation = &tablepb.Transaction_Merge_{Merge: &tablepb.Transaction_Merge{
		Fragments: m.Fragments, Fields: m.Fields, SchemaMetadata: m.SchemaMetadata, KeepsNullability: true,
	}}
	return err
}

// checkColumnFiles makes sure that each file exists, fits its fragment, and holds
// all the fields of columns and no others.
func (t *Table) checkColumnFiles(ctx context.Context, files []ColumnFile, columns *schema.Schema, basis []int32) error {
	if err := t.checkFieldIDs(basis); err != nil {
		return err
	}
	if int(fragmentsOf(files).GetCardinality()) != len(files) {
		return errors.New("two column files are for the same fragment")
	}
	stored := columns.StoredIDs(t.fileVersion)
	return store.InParallel(ctx, len(files), smallReads, func(ctx context.Context, i int) error {
		file := files[i]
		fragment, err := t.fragment(file.Fragment)
		if err != nil {
			return err
		}
		if uint64(file.Rows) != fragment.PhysicalRows || !slices.Equal(file.FieldIDs, stored) {
			return fmt.Errorf("file %s has %d rows of the fields %v, and fragment %d needs %d rows of %v",
				file.Name, file.Rows, file.FieldIDs, fragment.Id, fragment.PhysicalRows, stored)
		}
		path, err := t.locate(nil, manifest.DataDir, file.Name)
		if err != nil || file.Checked {
			return err
		}
		info, err := path.Stat(ctx)
		if err == nil && info.Size != file.Size {
			err = fmt.Errorf("%s has %d bytes, not %d", path, info.Size, file.Size)
		}
		return err
	})
}

func fragmentsOf(files []ColumnFile) *roaring.Bitmap {
	ids := roaring.New()
	for _, file := range files {
		ids.Add(file.Fragment)
	}
	return ids
}

// HasColumnFile reports whether file is one of its fragment's in this version.
func (t *Table) HasColumnFile(file ColumnFile) bool {
	return slices.ContainsFunc(t.fragments[file.Fragment].GetFiles(), func(f *tablepb.DataFile) bool { return f.Path == file.Name })
}

// judgeColumns finds the conflicts that other files would not cure.
func (d *draft) judgeColumns(files []ColumnFile, fields []int32) error {
	for _, file := range files {
		if d.latest.HasColumnFile(file) {
			return errLanded
		}
	}
	return cmp.Or(d.checkFileVersion(), d.race.CheckFields(fields))
}

// judgeRows must be the last check, since an [OutdatedError] vouches for all else.
func (d *draft) judgeRows(files []ColumnFile, basis, replaced []int32, allRows bool) error {
	moved, err := d.race.Moved()
	if err != nil {
		return err
	}
	if err = d.race.CheckColumnFiles(fragmentsOf(files), moved, slices.Concat(basis, replaced)); err == nil && allRows {
		err = d.race.CheckSameKeys(basis)
	}
	if err != nil {
		return &OutdatedError{Latest: d.latest, Moved: moved, cause: err}
	}
	return nil
}

// attach puts each file on its fragment, after prepare, unless that was deleted
// meanwhile. It returns the fragments that got one.
func (d *draft) attach(files []ColumnFile, prepare func(*tablepb.Fragment, ColumnFile) error) (changed []*tablepb.Fragment, _ error) {
	byFragment := make(map[uint64]ColumnFile, len(files))
	for _, file := range files {
		byFragment[uint64(file.Fragment)] = file
	}
	for _, f := range d.next.Manifest.Fragments {
		file, ok := byFragment[f.Id]
		if !ok {
			continue
		}
		if err := prepare(f, file); err != nil {
			return nil, inFragment(f, err)
		}
		f.Files, changed = append(f.Files, newDataFile(d.latest.fileVersion, file.Name, file.Size, file.FieldIDs)), append(changed, f)
	}
	return changed, nil
}
