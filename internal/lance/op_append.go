package lance

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// appendFragments adds fragments whose files are written. They get their ids,
// and their rows', from the version that they are put on.
type appendFragments []*tablepb.Fragment

func (appendFragments) check(context.Context, *Table) error { return nil }

func (op appendFragments) apply(_ context.Context, d *draft) error {
	if err := d.race.CheckAppend(); err != nil {
		return err
	}
	if err := d.checkFileVersion(); err != nil {
		return err
	}
	d.next.Transaction.Operation = &tablepb.Transaction_Append_{Append: &tablepb.Transaction_Append{Fragments: op}}
	return d.addFragments(op)
}

// createTable makes the first version.
type createTable struct{ appendFragments }

func (op createTable) apply(_ context.Context, d *draft) error {
	m := d.next.Manifest
	d.next.Transaction.Operation = &tablepb.Transaction_Overwrite_{Overwrite: &tablepb.Transaction_Overwrite{
		Fragments: op.appendFragments, Fields: m.Fields, SchemaMetadata: m.SchemaMetadata,
	}}
	if d.latest != d.read {
		return fs.ErrExist
	}
	return d.addFragments(op.appendFragments)
}

func (d *draft) addFragments(fragments []*tablepb.Fragment) error {
	m := d.next.Manifest
	id := nextFragmentID(m)
	for _, f := range fragments {
		if id > math.MaxUint32 {
			return errors.New("the table has used up its fragment ids")
		}
		f = proto.CloneOf(f)
		f.Id, m.MaxFragmentId = id, new(uint32(id))
		if m.ReaderFlags&manifest.FlagStableRowIDs != 0 {
			ids, versions, err := rowids.EncodeNew(m.NextRowId, f.PhysicalRows, m.Version)
			if err != nil {
				return err
			}
			f.RowIds = &tablepb.Fragment_RowIdsInline{RowIdsInline: ids}
			f.CreatedAt = &tablepb.Fragment_CreatedAtInline{CreatedAtInline: versions}
			f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
			m.NextRowId += f.PhysicalRows
		}
		m.Fragments = append(m.Fragments, f)
		id++
	}
	return nil
}

// nextFragmentID is above every id in use, deleted or reserved.
func nextFragmentID(m *tablepb.Manifest) uint64 {
	var next uint64
	if m.MaxFragmentId != nil {
		next = uint64(*m.MaxFragmentId) + 1
	}
	for _, f := range m.Fragments {
		next = max(next, f.Id+1)
	}
	return next
}
