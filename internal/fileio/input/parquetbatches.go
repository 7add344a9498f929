package input

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lancebeam/lancebeam/internal/fileio/input/parquetcolumn"
)

// read decodes the columns of some leaves side by side. A batch is valid during its call.
func (p *parquetFile) read(ctx context.Context, leaves, groups []int, values *bounded, use func(arrow.RecordBatch) error) (err error) {
	room := parquetcolumn.Room(values.limit)
	var fields []arrow.Field
	var quick []*parquetcolumn.Reader
	var otherLeaves []int
	for _, column := range p.Manifest.Fields {
		own := appendLeaves(nil, column)
		if len(own) == 0 {
			continue
		} else if _, wanted := slices.BinarySearch(leaves, own[0]); !wanted {
			continue
		}
		var r *parquetcolumn.Reader
		if !p.onlyPqarrow {
			r = parquetcolumn.New(p.ParquetReader(), column, groups, &room)
		}
		if fields, quick = append(fields, *column.Field), append(quick, r); r == nil {
			otherLeaves = append(otherLeaves, own...)
		} else {
			defer r.Close()
		}
	}
	var others pqarrow.RecordReader
	if otherLeaves != nil || fields == nil {
		if others, err = p.GetRecordReader(ctx, otherLeaves, groups); err != nil {
			return err
		}
		defer others.Release()
	}
	var schema *arrow.Schema
	for ; ; *values.total = 0 {
		columns, err := nextColumns(quick, others, int(p.Props.BatchSize))
		if columns == nil {
			return err
		}
		if schema == nil {
			for i, column := range columns {
				fields[i].Type = column.DataType()
			}
			schema = arrow.NewSchema(fields, nil)
		}
		if err := use(array.NewRecordBatch(schema, columns, int64(columns[0].Len()))); err != nil {
			return err
		}
	}
}

// nextColumns takes from others each column that has no quick reader. It returns none at the end.
func nextColumns(quick []*parquetcolumn.Reader, others pqarrow.RecordReader, rows int) (columns []arrow.Array, err error) {
	var rest []arrow.Array
	if others != nil {
		if !others.Next() {
			return nil, others.Err()
		}
		rest, rows = others.RecordBatch().Columns(), int(others.RecordBatch().NumRows())
		if i := slices.IndexFunc(rest, func(a arrow.Array) bool { return lacksItems(a.Data()) }); i >= 0 {
			return nil, fmt.Errorf("%w: column %q counts items in a null list, as DuckDB does in an ARRAY: cast it to a LIST there, such as TINYINT[]",
				errUnsupported, others.Schema().Field(i).Name)
		}
	}
	columns = make([]arrow.Array, len(quick))
	for i, r := range quick {
		if r == nil {
			columns[i], rest = rest[0], rest[1:]
		} else if columns[i], err = r.Next(rows); err != nil {
			return nil, err
		}
		if columns[i].Len() != columns[0].Len() {
			return nil, damaged("its columns differ in length")
		}
	}
	if columns[0].Len() == 0 {
		return nil, nil
	}
	return columns, nil
}

// lacksItems reports whether some lists reach past their items. pqarrow would then
// give every later row the values of another.
func lacksItems(data arrow.ArrayData) bool {
	if _, ok := data.DataType().(arrow.ListLikeType); ok && data.Len() > 0 {
		lists := array.MakeFromData(data).(array.ListLike)
		defer lists.Release()
		if _, end := lists.ValueOffsets(data.Len() - 1); end > int64(lists.ListValues().Len()) {
			return true
		}
	}
	return slices.ContainsFunc(data.Children(), lacksItems)
}
