package lance

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

// Write adds fragments whose files are written, or replaces the table's with them.
type Write struct {
	Fragments   []NewFragment
	FileVersion lancefile.Version
	// Schema is nil for an append. Its fields are numbered from [Table.FirstFieldID].
	Schema *schema.Schema
	// StableRowIDs is for a table at version 0.
	StableRowIDs bool
}

// FirstFieldID returns where the ids of an overwrite's fields begin.
func (t *Table) FirstFieldID() int32 {
	if t.manifest.MaxFieldId == nil {
		return 0
	}
	return conflict.MaxFieldID(t.manifest) + 1
}

// CheckOverwritable refuses a table that has rows outside its fragments.
func (t *Table) CheckOverwritable() error {
	if slices.ContainsFunc(t.segments, isMemWAL) {
		return errors.New("the table has a MemWAL, whose rows an overwrite would leave in the log: drop the MemWAL first")
	}
	return nil
}

func (op Write) check(ctx context.Context, read *Table) error {
	return store.InParallel(ctx, len(op.Fragments), smallReads, func(ctx context.Context, i int) error {
		place := read.root.Join(manifest.DataDir, op.Fragments[i].File)
		info, err := place.Stat(ctx)
		if err == nil && info.Size != op.Fragments[i].Size {
			err = fmt.Errorf("data file %s has %d bytes, and %d were written", place, info.Size, op.Fragments[i].Size)
		}
		return err
	})
}

func (op Write) apply(ctx context.Context, d *draft) error {
	var fragments appendFragments
	for _, f := range op.Fragments {
		fragments = append(fragments, f.proto(0, op.FileVersion))
	}
	if op.Schema == nil {
		return fragments.apply(ctx, d)
	}
	m, stored := d.next.Manifest, op.Schema.Proto()
	if err := d.latest.CheckOverwritable(); err != nil {
		return err
	} else if stored.Fields[0].Id < d.latest.FirstFieldID() {
		return errclass.Conflictf("a new column took field id %d meanwhile", stored.Fields[0].Id)
	}
	m.MaxFragmentId = highestFragmentID(m)
	m.Fields, m.SchemaMetadata, m.Fragments, d.next.Indexes = stored.Fields, stored.Metadata, nil, nil
	m.FileFormat = &tablepb.FileFormat{Name: "lance", Version: string(op.FileVersion)}
	m.ReaderFlags &^= manifest.FlagDeletions
	m.WriterFlags &^= manifest.FlagDeletions | manifest.FlagAddressIndexes
	if m.MaxFieldId != nil {
		m.MaxFieldId = &stored.Fields[len(stored.Fields)-1].Id
	}
	if op.StableRowIDs && d.latest.Version() == 0 {
		m.ReaderFlags, m.WriterFlags = manifest.FlagStableRowIDs, manifest.FlagStableRowIDs
	}
	d.next.Transaction.Operation = &tablepb.Transaction_Overwrite_{Overwrite: &tablepb.Transaction_Overwrite{
		Fragments: fragments, Fields: m.Fields, SchemaMetadata: m.SchemaMetadata,
	}}
	return d.addFragments(fragments)
}

// highestFragmentID is nil if the table has never had a fragment. Old releases did not record it.
func highestFragmentID(m *tablepb.Manifest) *uint32 {
	if next := nextFragmentID(m); next > 0 {
		return new(uint32(next - 1))
	}
	return nil
}
