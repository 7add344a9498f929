package lance

import (
	"context"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// Lineage is the stable ids of some rows, and the versions that created and last
// updated them, as a manifest stores those. It is zero without stable row ids.
type Lineage struct {
	RowIDs, CreatedAt, UpdatedAt []byte `json:",omitempty"`
}

type lineageBuilder struct {
	ids              []uint64
	created, updated rowids.VersionRuns
}

// add takes the rows at some offsets of a fragment.
func (b *lineageBuilder) add(ctx context.Context, t *Table, fragment uint32, offsets *roaring.Bitmap) error {
	if !t.HasStableRowIDs() {
		return nil
	}
	f := t.fragments[fragment]
	sequence, err := t.readRowIDs(ctx, f)
	if err != nil {
		return inFragment(f, err)
	}
	first := offsets.Minimum()
	ids := make([]uint64, offsets.Maximum()-first+1)
	sequence.Fill(ids, uint64(first))
	for offset := range roaring.Values(offsets) {
		b.ids = append(b.ids, ids[offset-first])
	}
	// Where versions were not recorded, stock Lance says that the rows date from the first.
	var unrecorded rowids.VersionRuns
	unrecorded.Repeat(1, f.PhysicalRows)
	created, err := t.readRowVersions(ctx, f, f.GetCreatedAtInline(), f.GetCreatedAtColumn(), createdAtField, &unrecorded)
	if err != nil {
		return err
	}
	updated, err := t.readRowVersions(ctx, f, f.GetUpdatedAtInline(), f.GetUpdatedAtColumn(), updatedAtField, created)
	if err != nil {
		return err
	}
	b.created.AppendFrom(created, offsets)
	b.updated.AppendFrom(updated, offsets)
	return nil
}

func (t *Table) readRowVersions(
	ctx context.Context, f *tablepb.Fragment, inline []byte, column *tablepb.Fragment_InColumn, field int32, absent *rowids.VersionRuns,
) (versions *rowids.VersionRuns, err error) {
	switch {
	case column != nil:
		versions = &rowids.VersionRuns{}
		err = t.readHiddenColumn(ctx, f, field, versions.Append)
	case inline != nil:
		versions, err = rowids.DecodeVersions(inline)
	case len(f.ProtoReflect().GetUnknown()) > 0:
		err = errors.New("they are stored in a way that is not supported")
	default:
		versions = absent
	}
	if err == nil && versions.Len() != f.PhysicalRows {
		err = fmt.Errorf("there are %d for %d rows", versions.Len(), f.PhysicalRows)
	}
	if err != nil {
		return nil, inFragment(f, fmt.Errorf("row versions: %w", err))
	}
	return versions, nil
}

func (b *lineageBuilder) encode() (l Lineage, _ error) {
	if b.ids == nil {
		return l, nil
	}
	var errs [3]error
	l.RowIDs, errs[0] = rowids.Encode(b.ids)
	l.CreatedAt, errs[1] = b.created.Encode()
	l.UpdatedAt, errs[2] = b.updated.Encode()
	return l, errors.Join(errs[:]...)
}

func joinLineages(all []Lineage) (joined Lineage, err error) {
	for _, l := range all {
		joined = Lineage{append(joined.RowIDs, l.RowIDs...), append(joined.CreatedAt, l.CreatedAt...), append(joined.UpdatedAt, l.UpdatedAt...)}
	}
	// Each piece has numbered its rows from 0, and decoding numbers them anew.
	for _, stored := range []*[]byte{&joined.CreatedAt, &joined.UpdatedAt} {
		versions, err := rowids.DecodeVersions(*stored)
		if err == nil {
			*stored, err = versions.Encode()
		}
		if err != nil {
			return joined, err
		}
	}
	return joined, nil
}
