// Package rowcodec turns Arrow rows into strings of bytes and back, so that rows
// of any type can be moved about by plain copies.
//
// A row is its columns' values, end to end. Every value starts with a varint,
// which is 0 for a null:
//
//	fixed width, boolean   1, the bytes
//	string, binary         1 + length, the bytes
//	list, map              1 + count, the items
//	struct                 1, the fields
//	vector                 1, the items; or 2, their bare bytes, if none is null
//
// Flavours of a type, such as large, view and dictionary, share one form.
package rowcodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/schema"
)

const (
	null       = 0
	present    = 1
	bareVector = 2
)

// encode appends the value at an index.
type encode func(dst []byte, i int) []byte

// Encoder encodes the rows of one batch.
type Encoder struct {
	columns []encode
	err     error
	errRow  int
}

// NewEncoder prepares to encode arrays as values of the given fields. Numbers
// and times of other types are converted, unless that would do more to a value
// than round a float. JSON may come as text or in Lance's binary form.
func NewEncoder(arrays []arrow.Array, fields []arrow.Field) (*Encoder, error) {
	e := &Encoder{}
	for i, field := range fields {
		column, err := e.field(arrays[i], field)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
		e.columns = append(e.columns, column)
	}
	return e, nil
}

// Append appends a row to dst. Check [Encoder.Err] before relying on it.
func (e *Encoder) Append(dst []byte, row int) []byte {
	if e.err == nil {
		e.errRow = row
	}
	for _, column := range e.columns {
		dst = column(dst, row)
	}
	return dst
}

// Err tells of the first value that did not fit its field.
func (e *Encoder) Err() error { return e.err }

// ErrRow returns the row of that value.
func (e *Encoder) ErrRow() int { return e.errRow }

func (e *Encoder) fail(field arrow.Field, format string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("field %q %s", field.Name, fmt.Sprintf(format, args...))
	}
}

func (e *Encoder) field(a arrow.Array, field arrow.Field) (encode, error) {
	if extension, ok := a.(array.ExtensionArray); ok {
		a = extension.Storage()
	}
	absent := func(dst []byte, _ int) []byte {
		if !field.Nullable {
			e.fail(field, "does not allow nulls")
		}
		return append(dst, null)
	}
	if a.DataType().ID() == arrow.NULL {
		return absent, nil
	}
	value, err := e.value(a, field)
	if err != nil || a.NullN() == 0 {
		return value, err
	}
	validity, offset := a.NullBitmapBytes(), a.Data().Offset()
	return func(dst []byte, i int) []byte {
		if bitutil.BitIsSet(validity, offset+i) {
			return value(dst, i)
		}
		return absent(dst, i)
	}, nil
}

// blobs takes the struct in which pylance gives a blob's bytes or its URI.
func (e *Encoder) blobs(a *array.Struct, field arrow.Field) (encode, error) {
	parts := a.DataType().(*arrow.StructType)
	at, ok := parts.FieldIdx("data")
	if !ok {
		return nil, fmt.Errorf("values of type %s say where blobs are, and do not hold them: export them with --blobs bytes", parts)
	}
	data, err := e.field(a.Field(at), field)
	uri, hasURI := parts.FieldIdx("uri")
	return func(dst []byte, i int) []byte {
		if hasURI && a.Field(uri).IsValid(i) && a.Field(uri).ValueStr(i) != "" {
			e.fail(field, "has the URI %.100q: only a blob's bytes can be written", a.Field(uri).ValueStr(i))
		}
		return data(dst, i)
	}, err
}

// value encodes the elements that are not null.
func (e *Encoder) value(a arrow.Array, field arrow.Field) (encode, error) {
	if d, ok := a.(*array.Dictionary); ok {
		value, err := e.field(d.Dictionary(), field)
		return func(dst []byte, i int) []byte { return value(dst, d.GetValueIndex(i)) }, err
	}
	mismatch := fmt.Errorf("values of type %s do not fit type %s", a.DataType(), field.Type)
	switch to := field.Type.(type) {
	case *arrow.StructType:
		if from, ok := a.(*array.Struct); ok && from.NumField() == to.NumFields() {
			return e.structs(from, field.Name, to)
		}
	case arrow.ListLikeType:
		if from, ok := a.(array.ListLike); ok {
			return e.lists(from, field, to)
		}
	case arrow.BinaryDataType:
		if from, ok := a.(*array.Struct); ok && schema.IsBlob(field) {
			return e.blobs(from, field)
		} else if bytes := bytesOf(a); bytes != nil && jsonb.IsStored(field) {
			return e.json(bytes, field, a.DataType().ID() == arrow.LARGE_BINARY), nil
		} else if bytes != nil {
			return e.strings(bytes, field, to.IsUtf8()), nil
		}
	case *arrow.BooleanType:
		if from, ok := a.(*array.Boolean); ok {
			return func(dst []byte, i int) []byte {
				if from.Value(i) {
					return append(dst, present, 1)
				}
				return append(dst, present, 0)
			}, nil
		}
	case arrow.FixedWidthDataType:
		values, err := fixedValues(a, to)
		if errors.Is(err, errUnrelated) {
			break
		}
		width := to.Bytes()
		return func(dst []byte, i int) []byte { return append(append(dst, present), values[i*width:(i+1)*width]...) }, err
	}
	return nil, mismatch
}

func (e *Encoder) strings(bytes func(int) []byte, field arrow.Field, text bool) encode {
	return func(dst []byte, i int) []byte {
		value := bytes(i)
		if text && !utf8.Valid(value) {
			e.fail(field, "has text that is not UTF-8: %.40q", value)
		}
		return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
	}
}

func (e *Encoder) json(bytes func(int) []byte, field arrow.Field, mayBeStored bool) encode {
	var converter jsonb.Encoder
	var text []byte
	return func(dst []byte, i int) []byte {
		value := bytes(i)
		stored, err := value, error(nil)
		if mayBeStored && jsonb.IsBinary(value) {
			text, err = jsonb.AppendText(text[:0], value) // only to check it
		} else {
			stored, err = converter.Encode(value)
		}
		if err != nil {
			e.fail(field, "takes JSON, and cannot take %.40q: %v", value, err)
		}
		return append(binary.AppendUvarint(dst, uint64(len(stored))+1), stored...)
	}
}

func (e *Encoder) structs(from *array.Struct, name string, to *arrow.StructType) (encode, error) {
	var parts []encode
	for _, part := range to.Fields() {
		at, ok := from.DataType().(*arrow.StructType).FieldIdx(part.Name)
		if !ok {
			return nil, fmt.Errorf("type %s has no field %q", from.DataType(), part.Name)
		}
		part.Name = name + "." + part.Name // for messages
		encoded, err := e.field(from.Field(at), part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, encoded)
	}
	return func(dst []byte, i int) []byte {
		dst = append(dst, present)
		for _, part := range parts {
			dst = part(dst, i)
		}
		return dst
	}, nil
}

func (e *Encoder) lists(from array.ListLike, field arrow.Field, to arrow.ListLikeType) (encode, error) {
	items := from.ListValues()
	vector, isVector := to.(*arrow.FixedSizeListType)
	width := bareWidth(to.Elem())
	if isVector && width > 0 && family(items.DataType()) == family(to.Elem()) {
		var err error
		if items, err = convert(items, to.Elem()); err != nil {
			return nil, err
		}
	}
	itemField := to.ElemField()
	itemField.Name = field.Name + "." + itemField.Name
	item, err := e.field(items, itemField)
	if err != nil {
		return nil, err
	}
	var bare []byte
	if isVector && width > 0 && arrow.TypeEqual(items.DataType(), to.Elem()) {
		bare = fixedBytes(items, width)
	}
	return func(dst []byte, i int) []byte {
		first, last := from.ValueOffsets(i)
		start, end := int(first), int(last)
		switch count := end - start; {
		case !isVector:
			dst = binary.AppendUvarint(dst, uint64(count)+1)
		case count != int(vector.Len()):
			e.fail(field, "takes vectors of %d items, and one has %d", vector.Len(), count)
			return append(dst, null)
		case bare != nil && (items.NullN() == 0 || bitutil.CountSetBits(items.NullBitmapBytes(), items.Data().Offset()+start, count) == count):
			return append(append(dst, bareVector), bare[start*width:end*width]...)
		default:
			dst = append(dst, present)
		}
		for j := start; j < end; j++ {
			dst = item(dst, j)
		}
		return dst
	}, nil
}

// bareWidth returns the size of a value that is a whole number of bytes, or 0.
func bareWidth(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && t.ID() != arrow.BOOL && t.ID() != arrow.DICTIONARY {
		return fixed.Bytes()
	}
	return 0
}

func fixedBytes(a arrow.Array, width int) []byte {
	if a.Len() == 0 {
		return nil
	}
	return a.Data().Buffers()[1].Bytes()[a.Data().Offset()*width:][:a.Len()*width]
}

// fixedValues returns the values of a as the bytes of a fixed-width type.
func fixedValues(a arrow.Array, to arrow.FixedWidthDataType) ([]byte, error) {
	a, err := convert(a, to)
	if err != nil {
		return nil, err
	}
	return fixedBytes(a, to.Bytes()), nil
}

// bytesOf returns a function that gives the elements of any flavour of string or
// binary array without copying them, or nil for another array.
func bytesOf(a arrow.Array) func(i int) []byte {
	switch a := a.(type) {
	case interface{ Value(int) []byte }:
		return a.Value
	case *array.String:
		offsets, data := a.ValueOffsets(), bufferOf(a.Data(), 2)
		return func(i int) []byte { return data[offsets[i]:offsets[i+1]] }
	case interface{ Value(int) string }:
		return func(i int) []byte {
			text := a.Value(i)
			return unsafe.Slice(unsafe.StringData(text), len(text))
		}
	}
	return nil
}

func bufferOf(data arrow.ArrayData, i int) []byte {
	if buffer := data.Buffers()[i]; buffer != nil {
		return slices.Clip(buffer.Bytes())
	}
	return nil
}
