package lanceio

import (
	"context"
	"errors"

	"github.com/lancebeam/lancebeam/internal/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/rowids"
)

// rowIDField is the id of the hidden column that can hold stable row ids.
const rowIDField = -3

func (t *Table) rowsInFile(context.Context, *tablepb.DataFile) (int64, error) {
	return 0, errors.New("row counts that are missing from the manifest are not supported")
}

func (t *Table) readRowIDs(_ context.Context, f *tablepb.Fragment) (*rowids.Sequence, error) {
	if f.GetRowIdsInline() == nil {
		return nil, errors.New("row ids outside the manifest are not supported")
	}
	return rowids.Decode(f.GetRowIdsInline())
}
