package lance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

const (
	// tombstone replaces a field's id in a file that no longer holds its values.
	// The ids below it are those of hidden columns.
	tombstone = -2
	// inPlace is the mode of an update that leaves every row where it is.
	inPlace = 1
)

// ReplaceColumns gives top-level columns new files in some fragments, and takes
// those fragments out of the columns' indexes. No row moves.
//
// It is a conflict if a compaction or an update has moved rows of those
// fragments, or rewritten the columns there.
type ReplaceColumns struct {
	// Columns are names, in the order of the files.
	Columns []string
	Files   []ColumnFile
	// Basis and AllRows are as for [AddColumns].
	Basis   []int32
	AllRows bool
}

func (op ReplaceColumns) check(ctx context.Context, read *Table) error {
	if len(op.Columns) == 0 || len(op.Files) == 0 {
		return errors.New("there is nothing to replace")
	}
	for _, name := range op.Columns {
		if !read.Schema().HasField(name) {
			return fmt.Errorf("the table has no top-level column %q", name)
		}
	}
	columns, err := read.keptColumns(op.Columns)
	if err != nil {
		return err
	}
	return read.checkColumnFiles(ctx, op.Files, columns, op.Basis)
}

func (op ReplaceColumns) apply(ctx context.Context, d *draft) error {
	columns, err := d.read.keptColumns(op.Columns)
	if err != nil {
		return err
	}
	ids := idsOf(columns)
	if err := cmp.Or(d.judgeColumns(op.Files, slices.Concat(op.Basis, ids)), d.race.CheckSameParts(ids)); err != nil {
		return err
	}
	if err := d.judgeRows(op.Files, op.Basis, ids, op.AllRows); err != nil {
		return err
	}
	update := &tablepb.Transaction_Update{Mode: inPlace, ChangedOffsets: map[uint64][]byte{}}
	for _, id := range ids {
		update.RewrittenFieldIds = append(update.RewrittenFieldIds, uint32(id))
	}
	update.Changed, err = d.attach(op.Files, func(f *tablepb.Fragment, file ColumnFile) error {
		if len(file.Changed) > 0 {
			update.ChangedOffsets[f.Id] = file.Changed
			if err := d.latest.inlineRowVersions(ctx, f); err != nil {
				return err
			}
		}
		d.retire(f, ids)
		return d.stamp(f, file.Changed)
	})
	if err != nil {
		return err
	}
	d.next.Transaction.Operation = &tablepb.Transaction_Update_{Update: update}
	return d.uncover(ctx, fragmentsOf(op.Files), ids)
}

func idsOf(columns *schema.Schema) (ids []int32) {
	for f := range columns.All() {
		ids = append(ids, f.ID)
	}
	return ids
}

// retire takes fields out of a fragment's files, and drops the files that then hold nothing.
func (d *draft) retire(f *tablepb.Fragment, ids []int32) {
	f.Files = slices.DeleteFunc(f.Files, func(file *tablepb.DataFile) bool {
		needed := false
		for i, id := range file.FieldIds {
			if slices.Contains(ids, id) {
				file.FieldIds[i] = tombstone
			} else if id < tombstone || d.latest.fields[id] != nil {
				needed = true
			}
		}
		return !needed
	})
}

// uncover takes fragments out of every index segment that holds one of the fields.
func (d *draft) uncover(ctx context.Context, fragments *roaring.Bitmap, ids []int32) error {
	log, err := d.latest.reuseLog(ctx)
	if err != nil {
		return err
	}
	for i, segment := range d.next.Indexes {
		if !slices.ContainsFunc(slices.Concat(segment.FieldIds, segment.CoveringFieldIds), func(id int32) bool { return slices.Contains(ids, id) }) {
			continue
		}
		covered, err := rowids.DecodeBitmap(segment.Fragments)
		if err != nil {
			return fmt.Errorf("index %q does not say which fragments it covers, so drop it first: %w", segment.Name, err)
		}
		// The stored ids may be those from before a compaction.
		if covered, _ = rowids.Coverage(log, covered); !covered.Intersects(fragments) {
			continue
		}
		d.next.Indexes[i] = proto.CloneOf(segment)
		if d.next.Indexes[i].Fragments, err = roaring.AndNot(covered, fragments).ToBytes(); err != nil {
			return err
		}
	}
	return nil
}
