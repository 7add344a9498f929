package input

import (
	"fmt"
	"maps"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const jsonExtension = "arrow.json"

// withoutDictionary describes a dictionary by its values, since that is how it is
// stored. Polars' notes on its categories would then be wrong.
func withoutDictionary(f arrow.Field) arrow.Field {
	if t, ok := f.Type.(*arrow.DictionaryType); ok {
		metadata := f.Metadata.ToMap()
		maps.DeleteFunc(metadata, func(key, _ string) bool { return strings.HasPrefix(key, "_PL_") })
		f.Type, f.Metadata = t.ValueType, arrow.MetadataFrom(metadata)
	}
	return f
}

// plainJSON makes a field of Arrow's JSON type a string that is marked as JSON.
func plainJSON(f arrow.Field) arrow.Field {
	if t, ok := f.Type.(arrow.ExtensionType); ok && t.ExtensionName() == jsonExtension {
		f.Type = t.StorageType()
		return markJSON(f)
	}
	return f
}

func markJSON(f arrow.Field) arrow.Field {
	if f.Type.ID() != arrow.LARGE_STRING {
		f.Type = arrow.BinaryTypes.String
	}
	metadata := f.Metadata.ToMap()
	metadata[ipc.ExtensionTypeKeyName] = jsonExtension
	f.Metadata = arrow.MetadataFrom(metadata)
	return f
}

// retype gives a batch the types of a schema that differs in its JSON, duration and INT96 fields.
func retype(batch arrow.RecordBatch, schema *arrow.Schema) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		if columns[i] = batch.Column(i); !arrow.TypeEqual(columns[i].DataType(), schema.Field(i).Type, arrow.CheckMetadata()) {
			data, err := retypeData(columns[i].Data(), schema.Field(i).Type)
			if err != nil {
				return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
			}
			columns[i] = array.MakeFromData(data)
		}
	}
	return array.NewRecordBatch(schema, columns, batch.NumRows()), nil
}

func retypeData(data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	parent, isNested := to.(arrow.NestedType)
	if !isNested && arrow.TypeEqual(data.DataType(), to) {
		return data, nil
	} else if t, ok := to.(*arrow.TimestampType); ok && data.DataType().ID() == arrow.FIXED_SIZE_BINARY {
		return fromInt96(data, t)
	}
	if from, ok := data.DataType().(arrow.ExtensionType); ok && from.StorageType().ID() == arrow.STRING_VIEW {
		views, b := array.NewStringViewData(data), array.NewStringBuilder(memory.DefaultAllocator)
		for i := range views.Len() {
			if views.IsNull(i) {
				b.AppendNull()
			} else {
				b.Append(views.Value(i))
			}
		}
		return b.NewArray().Data(), nil
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		retyped, err := retypeData(child, parent.Fields()[i].Type)
		if err != nil {
			return nil, err
		}
		children = append(children, retyped)
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}
