package jsonindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/internal/arrowutil/bufpool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

// valueType is a type that an index's values can have.
type valueType struct {
	name   string
	arrow  arrow.DataType
	json   jsonb.Type
	stored indexpb.JsonDetails_ValueType
	// accessor is the function through which a filter uses the index.
	accessor string
}

var valueTypes = []valueType{
	{"Boolean", arrow.FixedWidthTypes.Boolean, jsonb.Boolean, indexpb.JsonDetails_BOOLEAN, "json_get_bool"},
	{"Int64", arrow.PrimitiveTypes.Int64, jsonb.Integer, indexpb.JsonDetails_INT64, "json_get_int"},
	{"Float64", arrow.PrimitiveTypes.Float64, jsonb.Float, indexpb.JsonDetails_FLOAT64, "json_get_float"},
	{"Utf8", arrow.BinaryTypes.String, jsonb.String, indexpb.JsonDetails_UTF8, "json_get_string"},
}

// findType returns zero if none is wanted.
func findType(wanted func(valueType) bool) (found valueType) {
	if i := slices.IndexFunc(valueTypes, wanted); i >= 0 {
		found = valueTypes[i]
	}
	return found
}

// eachValue visits what a path leads to in each document.
func eachValue(documents arrow.Array, path jsonb.Path, visit func(jsonb.Value) error) error {
	stored, ok := documents.(interface{ Value(int) []byte })
	if !ok {
		return fmt.Errorf("type %s does not hold JSON", documents.DataType())
	}
	hasNulls := documents.NullN() > 0
	for i := range documents.Len() {
		var document []byte
		if !hasNulls || documents.IsValid(i) {
			document = stored.Value(i)
		}
		value, err := path.Find(document)
		if err != nil {
			return fmt.Errorf("%w, or is not in the binary form of a JSON column: %.40q", err, document)
		}
		if err := visit(value); err != nil {
			return err
		}
	}
	return nil
}

// floatSearchRows is how far past the first integer a float is looked for, since a
// column of prices may well start with 10.
const floatSearchRows = 1 << 16

var errTypeIsKnown = errors.New("the type is known")

// inferType reads from the start of the whole table, whichever fragments are to be
// indexed, so that segments which are built apart agree.
func inferType(ctx context.Context, target indexkind.Target, path jsonb.Path) (valueType, error) {
	batches, err := target.Table.Scan(ctx, lance.ScanOptions{Columns: []string{target.Column}})
	if err != nil {
		return valueType{}, err
	}
	defer batches.Release()
	found, left := jsonb.Null, floatSearchRows
	for err == nil && batches.Next() {
		err = eachValue(batches.RecordBatch().Column(0), path, func(value jsonb.Value) error {
			if found == jsonb.Null || value.Type == jsonb.Float {
				found = value.Type
			}
			if found == jsonb.Integer {
				left--
			}
			if left == 0 || found != jsonb.Null && found != jsonb.Integer {
				return errTypeIsKnown
			}
			return nil
		})
	}
	t := findType(func(t valueType) bool { return t.json == found })
	switch err = cmp.Or(err, batches.Err()); {
	case err != nil && !errors.Is(err, errTypeIsKnown):
		return t, err
	case found == jsonb.Null:
		return t, errors.New("no row has a value there, so its type is unknown: check the path, or give --target_data_type")
	case t.arrow == nil:
		return t, fmt.Errorf("a row has %s there, and only booleans, integers, floats and strings can be indexed", found)
	}
	return t, nil
}

// withValues calls use with the rows' values in place of their documents.
func (in inner) withValues(rows indexkind.Rows, use func(indexkind.Rows) error) error {
	path, err := jsonb.ParsePath(in.path)
	if err != nil {
		return err
	}
	r := &valueReader{
		RecordReader: rows.RecordReader, in: in, path: path, builder: array.NewBuilder(bufpool.Allocator, in.values.arrow),
		schema: arrow.NewSchema([]arrow.Field{{Name: "value", Type: in.values.arrow, Nullable: true}, rows.Schema().Field(1)}, nil),
	}
	defer r.builder.Release()
	defer r.releaseBatch()
	return use(indexkind.Rows{RecordReader: r, AtMost: rows.AtMost})
}

// valueReader turns batches of (document, id) into batches of (value, id).
type valueReader struct {
	array.RecordReader
	in      inner
	path    jsonb.Path
	schema  *arrow.Schema
	builder array.Builder

	batch arrow.RecordBatch
	err   error
}

func (r *valueReader) Schema() *arrow.Schema          { return r.schema }
func (r *valueReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *valueReader) Record() arrow.RecordBatch      { return r.batch }
func (r *valueReader) Err() error                     { return cmp.Or(r.err, r.RecordReader.Err()) }

func (r *valueReader) releaseBatch() {
	if r.batch != nil {
		r.batch.Release()
		r.batch = nil
	}
}

func (r *valueReader) Next() bool {
	if r.releaseBatch(); r.err != nil || !r.RecordReader.Next() {
		return false
	}
	rows := r.RecordReader.RecordBatch()
	r.builder.Reserve(int(rows.NumRows()))
	if r.err = eachValue(rows.Column(0), r.path, r.add); r.err != nil {
		return false
	}
	values := r.builder.NewArray()
	defer values.Release()
	r.batch = array.NewRecordBatch(r.schema, []arrow.Array{values, rows.Column(1)}, rows.NumRows())
	return true
}

// add refuses a value of another type. A scan would convert it, so to index it as a null would lose the row.
func (r *valueReader) add(value jsonb.Value) error {
	switch want := r.in.values.json; {
	case value.Type == jsonb.Null:
		r.builder.AppendNull()
	case want == jsonb.Float && (value.Type == jsonb.Float || value.Type == jsonb.Integer):
		r.builder.(*array.Float64Builder).UnsafeAppend(value.Float)
	case want == jsonb.Integer && value.Type == jsonb.Float:
		return fmt.Errorf("a row has %v at path %q, which is no Int64: build the whole index with --target_data_type Float64", value.Float, r.in.path)
	case want != value.Type:
		return fmt.Errorf("a row has %s at path %q, and the index holds %s values: all must have one type", value.Type, r.in.path, r.in.values.name)
	case want == jsonb.Integer:
		r.builder.(*array.Int64Builder).UnsafeAppend(value.Int)
	case want == jsonb.Boolean:
		r.builder.(*array.BooleanBuilder).UnsafeAppend(value.Int != 0)
	default:
		r.builder.(*array.StringBuilder).BinaryBuilder.Append(value.Text)
	}
	return nil
}
