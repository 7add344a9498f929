package lance

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// readVersionColumns returns the row versions that are among the outputs.
func (t *Table) readVersionColumns(ctx context.Context, f *tablepb.Fragment, outputs []output) (_ map[string]*rowids.VersionRuns, err error) {
	columns := map[string]*rowids.VersionRuns{}
	for _, o := range outputs {
		if o.stored != nil || !IsRowVersion(o.field.Name) {
			continue
		}
		// Where versions were not recorded, a scan of stock Lance gives the first.
		var unrecorded rowids.VersionRuns
		unrecorded.Repeat(1, f.PhysicalRows)
		inline, hidden, field := f.GetCreatedAtInline(), f.GetCreatedAtColumn(), int32(createdAtField)
		if o.field.Name == RowUpdatedAt {
			inline, hidden, field = f.GetUpdatedAtInline(), f.GetUpdatedAtColumn(), updatedAtField
		}
		if columns[o.field.Name], err = t.readRowVersions(ctx, f, inline, hidden, field, &unrecorded); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func versionArray(versions *rowids.VersionRuns, ranges []lancefile.Range, mem memory.Allocator) arrow.Array {
	rows := column.Count(ranges)
	buffer := newBuffer(mem, rows*arrow.Uint64SizeBytes)
	defer buffer.Release()
	rest := arrow.GetData[uint64](buffer.Bytes())
	for _, span := range ranges {
		versions.Fill(rest[:span.Len()], uint64(span.Start))
		rest = rest[span.Len():]
	}
	return finish(array.NewData(arrow.PrimitiveTypes.Uint64, rows, []*memory.Buffer{nil, buffer}, nil, 0, 0))
}

// stamp records that this version changed the rows at some offsets, or all rows.
// The versions of the other rows must be in the manifest.
func (d *draft) stamp(f *tablepb.Fragment, offsets []byte) error {
	if !d.latest.HasStableRowIDs() || len(offsets) > 0 && f.UpdatedAt == nil {
		return nil // the other rows have no version, and none can be made up
	}
	versions, err := restamped(f, offsets, d.next.Manifest.Version)
	f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
	return err
}

func restamped(f *tablepb.Fragment, offsets []byte, version uint64) ([]byte, error) {
	if len(offsets) == 0 {
		_, versions, err := rowids.EncodeNew(0, f.PhysicalRows, version)
		return versions, err
	}
	changed, err := rowids.DecodeBitmap(offsets)
	if err != nil {
		return nil, err
	}
	return rowids.Restamp(f.GetUpdatedAtInline(), f.PhysicalRows, changed, version)
}

// inlineRowVersions moves a fragment's last-updated versions from a hidden
// column into the manifest, as stock Lance does before it changes some of them.
func (t *Table) inlineRowVersions(ctx context.Context, f *tablepb.Fragment) error {
	if f.GetUpdatedAtColumn() == nil {
		return nil
	}
	var runs rowids.VersionRuns
	if err := t.readHiddenColumn(ctx, f, updatedAtField, runs.Append); err != nil {
		return fmt.Errorf("row versions: %w", err)
	}
	versions, err := runs.Encode()
	f.UpdatedAt = &tablepb.Fragment_UpdatedAtInline{UpdatedAtInline: versions}
	return err
}
