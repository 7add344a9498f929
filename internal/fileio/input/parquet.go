package input

import (
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lancebeam/lancebeam/internal/arrowutil/checkedipc"
	"github.com/lancebeam/lancebeam/internal/arrowutil/nested"
	"github.com/lancebeam/lancebeam/internal/fileio/input/parquetcolumn"
)

type parquetFile struct {
	*pqarrow.FileReader
	// isJSON has the leaves that hold JSON, which pqarrow takes for bytes.
	isJSON  map[int]bool
	isInt96 map[int]bool
	// durations has the types of the leaves that are, since pqarrow cannot read them.
	durations map[int]arrow.DataType
	// onlyPqarrow is set once the quick readers have given up.
	onlyPqarrow bool
}

// openParquet decodes values with the given allocator.
func openParquet(r *reader, streams int, share int64, values memory.Allocator) (*parquetFile, error) {
	properties := parquet.NewReaderProperties(&bounded{file: r, what: "a page", limit: share / 2})
	properties.BufferedStreamEnabled, properties.BufferSize = true, int64(r.bufferSize(share, streams))
	opened, err := file.NewParquetReader(r, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	// A page that is larger than its column is damaged. The allocator refuses others.
	largest := share / 2
	for _, group := range opened.MetaData().RowGroups {
		for _, column := range group.Columns {
			if sizes := column.MetaData; sizes != nil {
				largest = max(largest, sizes.TotalCompressedSize, sizes.TotalUncompressedSize)
			}
		}
	}
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = largest, largest
	p := &parquetFile{isJSON: map[int]bool{}, isInt96: map[int]bool{}, durations: map[int]arrow.DataType{}}
	for i, leaf := range opened.MetaData().Schema.Columns() {
		_, p.isJSON[i] = leaf.LogicalType().(schema.JSONLogicalType)
		p.isInt96[i] = leaf.PhysicalType() == parquet.Types.Int96
	}
	if footer, err := int96AsBytes(opened.MetaData()); err != nil {
		return nil, err
	} else if footer != nil {
		if opened, err = file.NewParquetReader(r, file.WithReadProps(properties), file.WithMetadata(footer)); err != nil {
			return nil, err
		}
	}
	if stored := opened.MetaData().KeyValueMetadata().FindValue("ARROW:schema"); stored != nil {
		if (&reader{}).decode(func() error { return p.prepareSchema(stored) }) != nil {
			return nil, damaged("the Arrow schema in its footer cannot be read")
		}
	}
	p.FileReader, err = pqarrow.NewFileReader(opened, pqarrow.ArrowReadProperties{}, values)
	return p, err
}

// prepareSchema checks the Arrow schema that a writer has stored, and takes out of it
// durations and the JSON type, which pqarrow fails to match with their columns.
func (p *parquetFile) prepareSchema(stored *string) error {
	message, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(*stored, "="))
	if err != nil {
		return err
	}
	checkedipc.CheckSchema(message)
	original, err := flight.DeserializeSchema(message, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	leaf := 0
	plain := nested.MapSchema(original, func(f arrow.Field) arrow.Field {
		if t, ok := f.Type.(arrow.ExtensionType); ok && t.ExtensionName() == jsonExtension {
			f.Type, p.isJSON[leaf] = t.StorageType(), true
		} else if f.Type.ID() == arrow.DURATION {
			f.Type, p.durations[leaf] = arrow.PrimitiveTypes.Int64, f.Type
		}
		leaf += countLeaves(f)
		return f
	})
	if plain != original {
		*stored = base64.StdEncoding.EncodeToString(flight.SerializeSchema(plain, memory.DefaultAllocator))
	}
	return nil
}

func (p *parquetFile) field(column int, int96 arrow.TimeUnit) arrow.Field {
	leaves := appendLeaves(nil, p.Manifest.Fields[column])
	return nested.MapLeaves(*p.Manifest.Fields[column].Field, func(f arrow.Field) arrow.Field {
		if p.isJSON[leaves[0]] && arrow.IsBaseBinary(f.Type.ID()) {
			f = markJSON(f)
		} else if f.Type.ID() == arrow.FIXED_SIZE_BINARY && p.isInt96[leaves[0]] {
			f.Type = &arrow.TimestampType{Unit: int96, TimeZone: "UTC"}
		} else if duration := p.durations[leaves[0]]; duration != nil && f.Type.ID() == arrow.INT64 {
			f.Type = duration
		}
		leaves = leaves[countLeaves(f):]
		return f
	})
}

// countLeaves looks inside an extension type, which [nested.MapLeaves] takes for one leaf.
func countLeaves(f arrow.Field) (n int) {
	t, ok := f.Type.(arrow.ExtensionType)
	if !ok {
		return 1
	}
	nested.MapLeaves(arrow.Field{Type: t.StorageType()}, func(leaf arrow.Field) arrow.Field {
		n += countLeaves(leaf)
		return leaf
	})
	return n
}

func appendLeaves(leaves []int, field pqarrow.SchemaField) []int {
	if field.IsLeaf() {
		return append(leaves, field.ColIndex)
	}
	for _, child := range field.Children {
		leaves = appendLeaves(leaves, child)
	}
	return leaves
}

func planParquet(f File, r *reader, share int64) (p part, _ error) {
	opened, err := openParquet(r, 1, share, memory.DefaultAllocator)
	if err != nil {
		return p, err
	}
	var rows, bytes int64
	for i, group := range opened.ParquetReader().MetaData().RowGroups {
		if i == 0 || rows >= taskRows || bytes >= taskBytes {
			p.tasks, rows, bytes = append(p.tasks, Task{File: f, From: int64(i)}), 0, 0
		}
		p.tasks[len(p.tasks)-1].To = int64(i + 1)
		rows, bytes = rows+group.NumRows, bytes+group.TotalByteSize
		p.rows, p.bytes = p.rows+group.NumRows, p.bytes+group.TotalByteSize
	}
	fields := make([]arrow.Field, len(opened.Manifest.Fields))
	for i := range fields {
		fields[i] = opened.field(i, arrow.Microsecond)
		if slices.ContainsFunc(appendLeaves(nil, opened.Manifest.Fields[i]), func(leaf int) bool { return opened.isInt96[leaf] }) {
			p.int96 = append(p.int96, fields[i].Name)
		}
	}
	p.schema = arrow.NewSchema(fields, nil)
	return p, nil
}

// attempt is how to read a task.
type attempt struct {
	// rows is the most in a batch.
	rows        int64
	onlyPqarrow bool
}

// readParquet starts again if a quick reader gives up, and with smaller batches if one outgrows
// its memory. Repeated values are stored once, so a footer does not tell how wide the rows are.
func (t Task) readParquet(ctx context.Context, r *reader, want *arrow.Schema, share int64, use func(arrow.RecordBatch) error) error {
	var used int64
	for how := (attempt{rows: batchRows}); ; r.cause = nil {
		var seen int64
		var gaveUp bool
		err := r.decode(func() error {
			err := t.readGroups(ctx, r, want, share, &how, func(batch arrow.RecordBatch) error {
				skip := used - seen
				if seen += batch.NumRows(); seen <= used {
					return nil
				} else if used = seen; skip > 0 {
					batch = batch.NewSlice(skip, batch.NumRows())
				}
				return use(batch)
			})
			gaveUp = errors.Is(err, parquetcolumn.ErrGaveUp)
			return err
		})
		switch {
		case gaveUp:
			how.onlyPqarrow = true
		case errors.Is(err, errTooLarge) && how.rows > 1:
			how.rows /= 8
		default:
			return err
		}
	}
}

// readGroups leaves in how the size of batch that it chose.
func (t Task) readGroups(ctx context.Context, r *reader, want *arrow.Schema, share int64, how *attempt, use func(arrow.RecordBatch) error) error {
	values := &bounded{file: r, what: "a row", limit: share, total: new(int64)}
	opened, err := openParquet(r, want.NumFields(), share, values)
	if err != nil {
		return err
	}
	var columns [][]int
	var groups []int
	var fields []arrow.Field
	wanted := map[string]arrow.TimeUnit{}
	for _, field := range want.Fields() {
		wanted[fold(field.Name)] = int96Unit(field)
	}
	for i, column := range opened.Manifest.Fields {
		// Where folder names give all that is wanted, one column must count the rows.
		if unit, ok := wanted[fold(column.Field.Name)]; ok || (fields == nil && i == len(opened.Manifest.Fields)-1) {
			columns, fields = append(columns, appendLeaves(nil, column)), append(fields, opened.field(i, max(unit, arrow.Microsecond)))
		}
	}
	leaves := slices.Concat(columns...)
	var rows, bytes int64
	for i := t.From; i < t.To; i++ {
		group := opened.ParquetReader().MetaData().RowGroups[i]
		groups, rows, bytes = append(groups, int(i)), rows+group.NumRows, bytes+group.TotalByteSize
		for _, leaf := range leaves {
			bytes += 4 * group.Columns[leaf].MetaData.NumValues // their levels, however well they compress
		}
	}
	// Each column of a batch has a fixed cost, so a wide batch must be larger.
	wantedBytes := max(batchBytes, min(int64(len(leaves))*leafBatchBytes, share/16))
	if how.rows = max(min(wantedBytes/max(bytes/max(rows, 1), 1), how.rows), 1); how.rows > 1 {
		values.limit = share / 4
	}
	opened.Props.BatchSize, opened.onlyPqarrow = how.rows, how.onlyPqarrow
	schema := arrow.NewSchema(fields, nil)
	err = opened.readWithin(ctx, columns, groups, share, values, func(batch arrow.RecordBatch) error {
		rows -= batch.NumRows()
		batch, err := retype(batch, schema)
		if err != nil {
			r.cause = err // which is no damage
			return err
		}
		return use(batch)
	})
	if err == nil && rows != 0 {
		return damaged("its pages do not hold the rows that its footer counts")
	}
	return err
}
