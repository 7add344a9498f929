package lance

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
	"github.com/lancebeam/lancebeam/internal/lance/manifest"
	"github.com/lancebeam/lancebeam/internal/lance/pb/filepb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
)

// The ids of the hidden columns that can hold stable row ids, and the versions
// that created and last updated each row.
const (
	rowIDField     = -3
	createdAtField = -4
	updatedAtField = -5
)

// newDataFile returns the manifest's entry for a file whose columns hold the given fields.
func newDataFile(version lancefile.Version, name string, size int64, fieldIDs []int32) *tablepb.DataFile {
	file := &tablepb.DataFile{Path: name, FieldIds: fieldIDs, Size: uint64(size)}
	for i := range fieldIDs {
		file.Columns = append(file.Columns, int32(i))
	}
	file.Major, file.Minor = version.ManifestNumbers()
	return file
}

func (t *Table) openFile(ctx context.Context, file *tablepb.DataFile) (*reader.File, error) {
	path, err := t.locate(file.BaseId, manifest.DataDir, file.Path)
	if err != nil {
		return nil, err
	}
	// In a bucket this would cost a request, and a wrong size shows in the footer.
	if path.IsLocal() && file.Size != 0 {
		info, err := path.Stat(ctx)
		if err != nil {
			return nil, err
		}
		if uint64(info.Size) < file.Size {
			return nil, fmt.Errorf("%s is truncated: it has %d bytes, but the manifest says %d", path, info.Size, file.Size)
		} else if uint64(info.Size) > file.Size {
			return nil, fmt.Errorf("%s has %d bytes, but the manifest says %d", path, info.Size, file.Size)
		}
	}
	return reader.Open(ctx, path, reader.Options{Size: int64(min(file.Size, math.MaxInt64)), Allocator: t.settings.allocator})
}

func (t *Table) rowsInFile(ctx context.Context, file *tablepb.DataFile) (int64, error) {
	f, err := t.openFile(ctx, file)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	return f.Rows(), nil
}

// fragmentFiles opens a fragment's data files as they are needed.
type fragmentFiles struct {
	table    *Table
	fragment *tablepb.Fragment
	open     map[*tablepb.DataFile]openFile
}

type openFile struct {
	*reader.File
	columns map[int32]int32
}

func (t *Table) filesOf(f *tablepb.Fragment) *fragmentFiles {
	return &fragmentFiles{table: t, fragment: f, open: map[*tablepb.DataFile]openFile{}}
}

func (ff *fragmentFiles) column(ctx context.Context, file *tablepb.DataFile, field *schema.Field) (*reader.Column, error) {
	f, ok := ff.open[file]
	if !ok {
		var err error
		if f.File, err = ff.table.openFile(ctx, file); err != nil {
			return nil, err
		}
		f.columns = columnNumbers(file)
		ff.open[file] = f
	}
	if uint64(f.Rows()) != ff.fragment.PhysicalRows {
		return nil, fmt.Errorf("file %s has %d rows, but the manifest says %d", file.Path, f.Rows(), ff.fragment.PhysicalRows)
	}
	return f.Column(field, f.columns)
}

// columnNumbers maps field ids to a file's columns. A manifest that gives no
// numbers, as for legacy files, lists the fields in the file's order.
func columnNumbers(file *tablepb.DataFile) map[int32]int32 {
	columns := make(map[int32]int32, len(file.FieldIds))
	for i, id := range file.FieldIds {
		if len(file.Columns) == 0 {
			columns[id] = int32(i)
		} else if i < len(file.Columns) {
			columns[id] = file.Columns[i]
		}
	}
	return columns
}

func (ff *fragmentFiles) close() {
	for _, f := range ff.open {
		_ = f.Close()
	}
}

// readRowIDs returns a fragment's stable row ids.
func (t *Table) readRowIDs(ctx context.Context, f *tablepb.Fragment) (ids *rowids.Sequence, err error) {
	switch stored := f.RowIds.(type) {
	case *tablepb.Fragment_RowIdsInline:
		ids, err = rowids.Decode(stored.RowIdsInline)
	case *tablepb.Fragment_RowIdsColumn:
		ids = &rowids.Sequence{}
		err = t.readHiddenColumn(ctx, f, rowIDField, ids.Append)
	default:
		err = errors.New("they are missing, or stored in a way that is not supported")
	}
	if err == nil && uint64(ids.Len()) != f.PhysicalRows {
		err = fmt.Errorf("there are %d for %d rows", ids.Len(), f.PhysicalRows)
	}
	if err != nil {
		return nil, fmt.Errorf("stable row ids: %w", err)
	}
	return ids, nil
}

// readHiddenColumn visits a value for each physical row of a fragment, in batches.
func (t *Table) readHiddenColumn(ctx context.Context, f *tablepb.Fragment, id int32, visit func([]uint64)) error {
	file := holder(f, id)
	if file == nil {
		return errors.New("no data file has them")
	}
	files := t.filesOf(f)
	defer files.close()
	column, err := files.column(ctx, file, &schema.Field{
		ID: id, Name: RowID, Type: arrow.PrimitiveTypes.Uint64,
		Proto: &filepb.Field{Id: id, ParentId: -1, Name: RowID, LogicalType: "uint64"},
	})
	if err != nil {
		return err
	}
	const step = 1 << 18
	for start, rows := int64(0), int64(f.PhysicalRows); start < rows; start += step {
		values, err := column.Read(ctx, []lancefile.Range{{Start: start, End: min(start+step, rows)}})
		if err != nil {
			return err
		}
		visit(values.(*array.Uint64).Uint64Values())
		values.Release()
	}
	return nil
}
