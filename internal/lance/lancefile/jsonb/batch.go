package jsonb

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Convert returns a batch in its [TextSchema] or its [StoredSchema]. The caller
// releases both batches.
func Convert(batch arrow.RecordBatch, to *arrow.Schema, mem memory.Allocator) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, batch.NumCols())
	for i, values := range batch.Columns() {
		data, err := convert(values.Data(), to.Field(i).Type, nil, mem)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
		}
		columns[i] = array.MakeFromData(data)
		defer columns[i].Release()
		data.Release()
	}
	return array.NewRecordBatch(to, columns, batch.NumRows()), nil
}

// convert leaves out the values that used is false for. Those lie under a null or
// outside a slice, and may be anything. A nil used means that all count.
func convert(data arrow.ArrayData, to arrow.DataType, used []bool, mem memory.Allocator) (arrow.ArrayData, error) {
	if arrow.TypeEqual(data.DataType(), to) {
		data.Retain()
		return data, nil
	}
	values := array.MakeFromData(data)
	defer values.Release()
	hasValue := func(i int) bool { return values.IsValid(i) && (used == nil || used[i]) }
	if to == TextType {
		return decodeAll(values.(*array.LargeBinary), hasValue, mem)
	} else if to.ID() == arrow.LARGE_BINARY {
		return encodeAll(values, hasValue, mem)
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, part := range to.(arrow.NestedType).Fields() {
		var err error
		child := data.Children()[i]
		if children[i], err = convert(child, part.Type, usedOfChild(values, hasValue, child.Len()), mem); err != nil {
			return nil, err
		}
		defer children[i].Release()
	}
	return array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset()), nil
}

func usedOfChild(parent arrow.Array, hasValue func(int) bool, size int) []bool {
	used := make([]bool, size)
	list, isList := parent.(array.ListLike)
	for i := range parent.Len() {
		from := int64(parent.Data().Offset() + i)
		to := from + 1
		if isList {
			from, to = list.ValueOffsets(i)
		}
		for ; from < to && hasValue(i); from++ {
			used[from] = true
		}
	}
	return used
}

func decodeAll(stored *array.LargeBinary, hasValue func(int) bool, mem memory.Allocator) (_ arrow.ArrayData, err error) {
	var text []byte
	size := 0
	return build(stored, TextType, arrow.BinaryTypes.Binary, mem, func(i int) ([]byte, error) {
		if !hasValue(i) {
			return nil, nil
		}
		text, err = AppendText(text[:0], stored.Value(i))
		if size += len(text); size > math.MaxInt32 {
			return nil, errors.New("its JSON text takes more than 2 GiB: read smaller batches")
		}
		return text, err
	})
}

func encodeAll(texts arrow.Array, hasValue func(int) bool, mem memory.Allocator) (arrow.ArrayData, error) {
	if extension, ok := texts.(array.ExtensionArray); ok {
		texts = extension.Storage()
	}
	var e Encoder
	return build(texts, arrow.BinaryTypes.LargeBinary, arrow.BinaryTypes.LargeBinary, mem, func(i int) ([]byte, error) {
		if !hasValue(i) {
			return nil, nil
		}
		text := texts.ValueStr(i)
		stored, err := e.Encode([]byte(text))
		if err != nil {
			return nil, fmt.Errorf("%.40q is not JSON that Lance can store: %w", text, err)
		}
		return stored, nil
	})
}

// build makes an array of type t that has the nulls of like.
func build(like arrow.Array, t arrow.DataType, layout arrow.BinaryDataType, mem memory.Allocator, value func(int) ([]byte, error)) (arrow.ArrayData, error) {
	b := array.NewBinaryBuilder(mem, layout)
	defer b.Release()
	b.Reserve(like.Len())
	for i := range like.Len() {
		if like.IsNull(i) {
			b.AppendNull()
			continue
		}
		bytes, err := value(i)
		if err != nil {
			return nil, err
		}
		b.Append(bytes)
	}
	built := b.NewArray()
	defer built.Release()
	return array.NewData(t, built.Len(), built.Data().Buffers(), nil, built.NullN(), 0), nil
}
