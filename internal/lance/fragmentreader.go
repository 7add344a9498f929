package lance

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/column"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// fragmentReader makes batches of one fragment. It is safe for concurrent use.
type fragmentReader struct {
	*fragmentFiles
	outputs []output
	// columns has an entry for each output, nil for a row id, address or version.
	columns []*columnReader
	// deleted is nil if deleted rows are wanted, and ids unless stable ids are.
	deleted *roaring.Bitmap
	ids     *rowids.Sequence
	// versions has the row versions that are wanted, by the name of their column.
	versions map[string]*rowids.VersionRuns
}

// openColumns reads only the metadata of the data files.
func (t *Table) openColumns(ctx context.Context, f *tablepb.Fragment, outputs []output) (*fragmentReader, error) {
	r := &fragmentReader{fragmentFiles: t.filesOf(f), outputs: outputs, columns: make([]*columnReader, len(outputs))}
	for i, o := range outputs {
		if o.stored == nil {
			continue
		}
		var err error
		if r.columns[i], err = r.columnReader(ctx, o.stored); err != nil {
			r.close()
			return nil, r.inColumn(o, err)
		}
	}
	return r, nil
}

func (t *Table) openFragment(ctx context.Context, f *tablepb.Fragment, outputs []output, includeDeleted bool) (*fragmentReader, error) {
	r, err := t.openColumns(ctx, f, outputs)
	if err != nil {
		return nil, err
	}
	if !includeDeleted {
		r.deleted, err = t.readDeletions(ctx, f)
	}
	if err == nil && t.HasStableRowIDs() && slices.ContainsFunc(outputs, output.isRowID) {
		r.ids, err = t.readRowIDs(ctx, f)
	}
	if err != nil {
		r.close()
		return nil, inFragment(f, err)
	}
	if r.versions, err = t.readVersionColumns(ctx, f, outputs); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (o output) isRowID() bool { return o.stored == nil && o.field.Name == RowID }

func (r *fragmentReader) inColumn(o output, err error) error {
	return fmt.Errorf("fragment %d, column %q: %w", r.fragment.Id, o.field.Name, err)
}

// read returns nil if all the rows are deleted.
func (r *fragmentReader) read(ctx context.Context, s *arrow.Schema, ranges []lancefile.Range) (arrow.RecordBatch, error) {
	rows, mem := selectRows(ranges, r.deleted), r.table.settings.allocator
	if rows.rows == 0 {
		return nil, nil
	}
	columns := make([]arrow.Array, len(r.outputs))
	defer releaseAll(columns)
	for i, o := range r.outputs {
		if versions := r.versions[o.field.Name]; versions != nil {
			columns[i] = versionArray(versions, rows.live, mem)
			continue
		}
		if o.stored == nil {
			columns[i] = r.identify(&rows, o.isRowID() && r.ids != nil, mem)
			continue
		}
		filterAfter, wanted := rows.kept != nil && isFlat(o.field.Type), rows.live
		if filterAfter {
			wanted = rows.asked
		}
		values, err := r.columns[i].read(ctx, wanted, mem)
		if err != nil {
			return nil, r.inColumn(o, err)
		}
		if columns[i] = o.descend(values, mem); filterAfter {
			columns[i] = rows.filter(columns[i], mem)
		}
	}
	return array.NewRecordBatch(s, columns, int64(rows.rows)), nil
}

// identify returns the stable ids or the addresses of the live rows.
func (r *fragmentReader) identify(rows *selection, stable bool, mem memory.Allocator) arrow.Array {
	ranges := rows.live
	if stable {
		ranges = rows.asked
	}
	buffer := newBuffer(mem, column.Count(ranges)*arrow.Uint64SizeBytes)
	defer buffer.Release()
	rest := arrow.GetData[uint64](buffer.Bytes())
	for _, span := range ranges {
		ids := rest[:span.Len()]
		if rest = rest[len(ids):]; stable {
			r.ids.Fill(ids, uint64(span.Start))
			continue
		}
		first := rowids.Address(uint32(r.fragment.Id), uint32(span.Start))
		for i := range ids {
			ids[i] = first + uint64(i)
		}
	}
	if stable {
		rows.filterFixed(buffer.Bytes(), buffer.Bytes(), int64(arrow.Uint64SizeBytes))
	}
	return finish(array.NewData(arrow.PrimitiveTypes.Uint64, rows.rows, []*memory.Buffer{nil, buffer}, nil, 0, 0))
}
