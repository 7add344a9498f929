package rowcodec

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
)

// Keys gives the key of a row as bytes, valid until the next call. Keys are equal
// exactly if their bytes are. A null is not ok.
//
// An integer of any width is 8 little-endian bytes, and a ninth if it is negative.
type Keys func(row int) (key []byte, ok bool)

// NewKeys reads a as keys to be compared with values of the given type.
func NewKeys(a arrow.Array, like arrow.DataType) (Keys, error) {
	var keys Keys
	var err error
	switch from := a.(type) {
	case array.ExtensionArray:
		return NewKeys(from.Storage(), like)
	case *array.Null:
		return func(int) ([]byte, bool) { return nil, false }, nil
	case *array.Dictionary:
		var values Keys
		values, err = NewKeys(from.Dictionary(), like)
		keys = func(row int) ([]byte, bool) { return values(from.GetValueIndex(row)) }
	default:
		keys, err = plainKeys(a, like)
	}
	if err != nil || a.NullN() == 0 {
		return keys, err
	}
	return func(row int) ([]byte, bool) {
		if a.IsNull(row) {
			return nil, false
		}
		return keys(row)
	}, nil
}

func isBytes(t arrow.DataType) bool {
	_, ok := t.(arrow.BinaryDataType)
	return ok || t.ID() == arrow.FIXED_SIZE_BINARY
}

func plainKeys(a arrow.Array, like arrow.DataType) (Keys, error) {
	from := a.DataType()
	switch {
	case isBytes(like) && isBytes(from):
		bytes := bytesOf(a)
		return func(row int) ([]byte, bool) { return bytes(row), true }, nil
	case like.ID() == arrow.BOOL && from.ID() == arrow.BOOL:
		return func(row int) ([]byte, bool) { return []byte(a.ValueStr(row)), true }, nil
	case bareWidth(like) == 0:
		if !isBytes(like) && like.ID() != arrow.BOOL {
			return nil, fmt.Errorf("a column of type %s cannot be a key", like)
		}
	case family(from) != family(like):
	case arrow.IsInteger(like.ID()):
		return integerKeys(a)
	case family(like) == "number":
		return floatKeys(a)
	default:
		values, err := fixedValues(a, like.(arrow.FixedWidthDataType))
		width := bareWidth(like)
		return func(row int) ([]byte, bool) { return values[row*width : (row+1)*width], true }, err
	}
	return nil, fmt.Errorf("keys of type %s cannot be matched with the table's, of type %s", from, like)
}

func integerKeys(a arrow.Array) (Keys, error) {
	wide := arrow.PrimitiveTypes.Int64
	signed := !arrow.IsUnsignedInteger(a.DataType().ID())
	if !signed {
		wide = arrow.PrimitiveTypes.Uint64
	}
	if err := checkExact(a); err != nil {
		return nil, err
	}
	values, err := fixedValues(a, wide.(arrow.FixedWidthDataType))
	negative := make([]byte, 9)
	return func(row int) ([]byte, bool) {
		key := values[row*8 : row*8+8]
		if signed && key[7] >= 0x80 {
			copy(negative, key)
			return negative, true
		}
		return key, true
	}, err
}

// checkExact refuses floats that may be rounded integers. Others are welcome,
// since pandas turns integers into floats as soon as one is missing.
func checkExact(a arrow.Array) error {
	digits := map[arrow.Type]int{arrow.FLOAT16: 11, arrow.FLOAT32: 24, arrow.FLOAT64: 53}[a.DataType().ID()]
	if digits == 0 {
		return nil
	}
	wide, err := convert(a, arrow.PrimitiveTypes.Float64)
	if err != nil {
		return err
	}
	for i, value := range wide.(*array.Float64).Values() {
		if a.IsValid(i) && math.Abs(value) >= math.Ldexp(1, digits) {
			return fmt.Errorf("key %g has type %s, which is too coarse for it: save the keys as integers", value, a.DataType())
		}
	}
	return nil
}

func floatKeys(a arrow.Array) (Keys, error) {
	wide, err := convert(a, arrow.PrimitiveTypes.Float64)
	if err != nil {
		return nil, err
	}
	values, key := wide.(*array.Float64).Values(), make([]byte, 8)
	return func(row int) ([]byte, bool) {
		binary.LittleEndian.PutUint64(key, math.Float64bits(values[row]+0)) // adding 0 makes -0 into 0
		return key, !math.IsNaN(values[row])
	}, nil
}

// FormatKey spells a key for a message.
func FormatKey(key []byte, like arrow.DataType) string {
	switch {
	case like.ID() == arrow.FIXED_SIZE_BINARY:
		return fmt.Sprintf("%.100x", key)
	case bareWidth(like) == 0:
		return fmt.Sprintf("%.200q", key)
	case arrow.IsInteger(like.ID()) && len(key) == 8:
		return strconv.FormatUint(binary.LittleEndian.Uint64(key), 10)
	case arrow.IsInteger(like.ID()):
		like = arrow.PrimitiveTypes.Int64
	case family(like) == "number":
		like = arrow.PrimitiveTypes.Float64
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(append([]byte{}, key[:bareWidth(like)]...))}
	value := array.MakeFromData(array.NewData(like, 1, buffers, nil, 0, 0))
	if id := like.ID(); id == arrow.DECIMAL128 || id == arrow.DECIMAL256 {
		return string(rowformat.AppendDecimal(nil, value, 0))
	}
	return value.ValueStr(0)
}
