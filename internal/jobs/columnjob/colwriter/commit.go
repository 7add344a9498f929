package colwriter

import (
	"context"

	"github.com/google/uuid"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/store"
)

const blankMemory = 4 << 20

// WriteFile stores a new data file for the Fragment and Rows of file, and
// completes that. fill sets the rows that get values.
func (t *Target) WriteFile(ctx context.Context, table *lance.Table, file *lance.ColumnFile, memory int64, fill func(*Filler) error) error {
	root, err := store.Parse(table.URI(), table.StorageOptions())
	if err != nil {
		return err
	}
	file.Name = uuid.NewString() + ".lance"
	out, err := root.Join(manifest.DataDir, file.Name).Create(ctx, store.Durable)
	if err != nil {
		return err
	}
	defer out.Abort()
	w, err := t.Layout().NewWriter(out, memory/4)
	if err != nil {
		return err
	}
	filler, err := t.NewFiller(ctx, table, Stretch{Fragment: file.Fragment, RowRange: lance.RowRange{End: file.Rows}}, w.Write, memory)
	if err != nil {
		return err
	}
	defer filler.Release()
	if err := fill(filler); err != nil {
		return err
	}
	if err := filler.Finish(); err != nil {
		return err
	}
	if t.Update && table.HasStableRowIDs() {
		if file.Changed, err = filler.Rows().ToBytes(); err != nil {
			return err
		}
	}
	written, err := w.Close()
	if err != nil {
		return err
	}
	file.Size, file.FieldIDs = written.Size, written.FieldIDs
	return out.Commit()
}

// CheckNames makes sure that the plan's names mean the same columns in a newer version.
func (t *Target) CheckNames(table *lance.Table) error {
	ids := map[string]int32{}
	for i, id := range t.Basis {
		ids[t.On[i]] = id
	}
	if t.Update {
		for _, f := range t.Stored.Fields {
			ids[f.Name] = f.ID
		}
	}
	for name, id := range ids {
		if column, err := table.Column(name); err != nil || column.ID != id {
			return errclass.Conflictf("column %q was renamed during the job", name)
		}
	}
	return nil
}

// Commit puts files that were written for read into the table. It also returns the
// files that it had to write for fragments without a match. For allRows, see [lance.AddColumns].
func (t *Target) Commit(ctx context.Context, read *lance.Table, id string, files []lance.ColumnFile, allRows bool) (*lance.Table, []lance.ColumnFile, error) {
	if t.Update {
		replace := lance.ReplaceColumns{Columns: input.Names(t.Columns), Files: files, Basis: t.Basis, AllRows: allRows}
		committed, err := read.Commit(ctx, lance.Transaction{ID: id, Operation: replace})
		return committed, nil, err
	}
	add := lance.AddColumns{Schema: t.Columns, MaxFieldID: t.MaxFieldID, Files: files, Basis: t.Basis, AllRows: allRows}
	return read.CommitColumns(ctx, id, add, func(ctx context.Context, file *lance.ColumnFile) error {
		return t.WriteFile(ctx, read, file, blankMemory, func(*Filler) error { return nil })
	})
}
