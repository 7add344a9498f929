package rowformat

import (
	"encoding/base64"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	walk "github.com/lancebeam/lancebeam/internal/arrowutil/nested"
)

const (
	rowGroupRows  = 1 << 20
	rowGroupBytes = 128 << 20
	// A dictionary's hash table takes many times the bytes of its values, and the writer
	// looks at their size only every thousand values, which leastDictionary allows for.
	hashTableGrowth, leastDictionary = 8, 4 << 10
)

type parquetWriter struct {
	*pqarrow.FileWriter
	schema      *arrow.Schema
	held, limit int64
}

func newParquetWriter(out io.Writer, schema *arrow.Schema, heldBytes int64) (Writer, error) {
	for _, field := range schema.Fields() {
		if err := checkScales(field.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	metadata := schema.Metadata()
	w := &parquetWriter{schema: arrow.NewSchema(storableFields(schema.Fields()), &metadata), limit: min(heldBytes, rowGroupBytes)}
	leaves := int64(0)
	for _, field := range w.schema.Fields() {
		walk.MapLeaves(field, func(leaf arrow.Field) arrow.Field {
			leaves++
			return leaf
		})
	}
	dictionary := min(heldBytes/max(leaves, 1)/hashTableGrowth, parquet.DefaultDictionaryPageSizeLimit)
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithMaxRowGroupLength(rowGroupRows),
		parquet.WithDictionaryDefault(dictionary >= leastDictionary), parquet.WithDictionaryPageSizeLimit(dictionary),
	)
	var err error
	if w.FileWriter, err = pqarrow.NewFileWriter(w.schema, out, properties, pqarrow.NewArrowWriterProperties()); err != nil {
		return nil, err
	}
	// With the schema as it was, Arrow's readers restore durations and large lists.
	return w, w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(flight.SerializeSchema(schema, memory.DefaultAllocator)))
}

func (w *parquetWriter) Write(batch arrow.RecordBatch) error {
	if w.held >= w.limit {
		w.NewBufferedRowGroup()
		w.held = 0
	}
	columns := make([]arrow.Array, batch.NumCols())
	for i, values := range batch.Columns() {
		columns[i] = array.MakeFromData(stored(values.Data(), w.schema.Field(i).Type))
		w.held += int64(values.Data().SizeInBytes())
	}
	return w.WriteBuffered(array.NewRecordBatch(w.schema, columns, batch.NumRows()))
}

// checkScales refuses the decimals on which Parquet's writer panics.
func checkScales(t arrow.DataType) error {
	switch t := t.(type) {
	case arrow.DecimalType:
		if t.GetScale() < 0 || t.GetScale() > t.GetPrecision() {
			return fmt.Errorf("type %s has a scale that Parquet cannot store: choose another format", t)
		}
	case *arrow.DictionaryType:
		return checkScales(t.ValueType)
	case arrow.NestedType:
		for _, field := range t.Fields() {
			if err := checkScales(field.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// storable returns the nearest type that Parquet's writer takes.
func storable(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DurationType:
		return arrow.PrimitiveTypes.Int64
	case *arrow.StructType:
		return arrow.StructOf(storableFields(t.Fields())...)
	case *arrow.MapType:
		return arrow.MapOf(storable(t.KeyType()), storable(t.ItemType()))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), storableFields(t.Fields())[0])
	case arrow.ListLikeType:
		return arrow.ListOfField(storableFields([]arrow.Field{t.ElemField()})[0])
	}
	return t
}

func storableFields(fields []arrow.Field) []arrow.Field {
	out := make([]arrow.Field, len(fields))
	for i, field := range fields {
		out[i] = field
		out[i].Type = storable(field.Type)
	}
	return out
}

// stored gives data its storable type. The garbage collector owns the result.
func stored(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	if arrow.TypeEqual(data.DataType(), t) {
		return data
	}
	children, buffers := make([]arrow.ArrayData, len(data.Children())), data.Buffers()
	for i, child := range data.Children() {
		children[i] = stored(child, t.(arrow.NestedType).Fields()[i].Type)
	}
	if data.DataType().ID() == arrow.LARGE_LIST {
		wide := arrow.GetData[int64](buffers[1].Bytes())
		offsets := make([]int32, len(wide))
		for i, offset := range wide {
			offsets[i] = int32(min(offset, math.MaxInt32)) // a batch is far smaller
		}
		buffers = []*memory.Buffer{buffers[0], memory.NewBufferBytes(arrow.GetBytes(offsets))}
	}
	return array.NewData(t, data.Len(), buffers, children, data.NullN(), data.Offset())
}
