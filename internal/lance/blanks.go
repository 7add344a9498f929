package lance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

// blanksNeeded lists the fragments that a new struct column would miss. Lance reads
// null structs there, which file version 2.0 cannot store, so no update or
// compaction of those rows would succeed.
type blanksNeeded []ColumnFile

func (b blanksNeeded) Error() string {
	return fmt.Sprintf("fragment %d has no file for the new struct column, and file version 2.0 needs one", b[0].Fragment)
}

func (blanksNeeded) Unwrap() error { return errclass.ErrConflict }

// NeedsBlanks reports whether new columns need a file in every fragment.
func (t *Table) NeedsBlanks(added *schema.Schema) bool {
	return t.fileVersion == lancefile.V20 && slices.ContainsFunc(added.Fields, func(f *schema.Field) bool { return f.Type.ID() == arrow.STRUCT })
}

func (d *draft) checkStructsStored(added *schema.Schema, files []ColumnFile) error {
	if !d.latest.NeedsBlanks(added) {
		return nil
	}
	var missing blanksNeeded
	have := fragmentsOf(files)
	for _, f := range d.next.Manifest.Fragments {
		if f.PhysicalRows > 0 && !have.Contains(uint32(f.Id)) {
			missing = append(missing, ColumnFile{Fragment: uint32(f.Id), Rows: int64(f.PhysicalRows)})
		}
	}
	if missing == nil {
		return nil
	}
	return missing
}

// CommitColumns is [Table.Commit] for new columns. Where a fragment cannot do
// without a file, writeBlank stores one of rows without values, and completes its
// description. Those files are returned.
func (t *Table) CommitColumns(
	ctx context.Context, id string, op AddColumns, writeBlank func(context.Context, *ColumnFile) error,
) (committed *Table, blanks []ColumnFile, err error) {
	for range commitAttempts {
		committed, err = t.Commit(ctx, Transaction{ID: id, Operation: op})
		missing, ok := errors.AsType[blanksNeeded](err)
		if !ok {
			break
		}
		writeErr := store.InParallel(ctx, len(missing), blankWriters, func(ctx context.Context, i int) error { return writeBlank(ctx, &missing[i]) })
		if op.blanks = append(op.blanks, missing...); writeErr != nil {
			err = writeErr
			break
		}
	}
	for _, file := range op.blanks {
		if errors.Is(err, errclass.ErrCommitUnknown) || err == nil && committed.HasColumnFile(file) {
			blanks = append(blanks, file)
		} else if file.Name != "" {
			discard(ctx, t.root.Join(manifest.DataDir, file.Name))
		}
	}
	return committed, blanks, err
}

const blankWriters = 8
