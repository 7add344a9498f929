// Package utf8check finds strings in Arrow arrays that are not UTF-8.
package utf8check

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Array checks every string of data that is not null, at any depth.
func Array(data arrow.ArrayData) error { return checkRows(data, 0, data.Len()) }

// checkRows looks only at the given rows' own strings, since a slice of a list or
// of a struct still holds all the others.
func checkRows(data arrow.ArrayData, from, to int) error {
	if from >= to {
		return nil
	}
	t := data.DataType()
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	from, to = from+data.Offset(), to+data.Offset()
	switch t.ID() {
	case arrow.STRING:
		return checkStrings[int32](data, from, to)
	case arrow.LARGE_STRING:
		return checkStrings[int64](data, from, to)
	case arrow.DICTIONARY:
		return Array(data.Dictionary())
	case arrow.LIST, arrow.MAP:
		offsets := offsetsOf[int32](data)
		from, to = int(offsets[from]), int(offsets[to])
	case arrow.LARGE_LIST:
		offsets := offsetsOf[int64](data)
		from, to = int(offsets[from]), int(offsets[to])
	case arrow.FIXED_SIZE_LIST:
		size := int(t.(*arrow.FixedSizeListType).Len())
		from, to = from*size, to*size
	}
	for _, child := range data.Children() {
		if err := checkRows(child, from, min(to, child.Len())); err != nil {
			return err
		}
	}
	return nil
}

func offsetsOf[T int32 | int64](data arrow.ArrayData) []T {
	return arrow.GetData[T](data.Buffers()[1].Bytes())
}

func checkStrings[T int32 | int64](data arrow.ArrayData, from, to int) error {
	buffers := data.Buffers()
	if buffers[2] == nil {
		return nil
	}
	offsets, text := offsetsOf[T](data), buffers[2].Bytes()
	if allValid(offsets[from:to+1], text) {
		return nil
	}
	for i := from; i < to; i++ {
		isNull := data.NullN() != 0 && buffers[0] != nil && bitutil.BitIsNotSet(buffers[0].Bytes(), i)
		if value := text[offsets[i]:offsets[i+1]]; !isNull && !utf8.Valid(value) {
			return fmt.Errorf("a string is not UTF-8: %.40q", value)
		}
	}
	return nil
}

// allValid takes all values in one pass: they are valid if the whole is, and none
// starts inside a character. In ASCII none can.
func allValid[T int32 | int64](offsets []T, text []byte) bool {
	end := offsets[len(offsets)-1]
	rest := skipASCII(text[offsets[0]:end])
	if len(rest) == 0 {
		return true
	}
	for _, start := range offsets {
		if start < end && !utf8.RuneStart(text[start]) {
			return false
		}
	}
	return utf8.Valid(rest)
}

func skipASCII(text []byte) []byte {
	le := binary.LittleEndian
	for len(text) >= 32 && (le.Uint64(text)|le.Uint64(text[8:])|le.Uint64(text[16:])|le.Uint64(text[24:]))&0x8080808080808080 == 0 {
		text = text[32:]
	}
	for len(text) > 0 && text[0] < utf8.RuneSelf {
		text = text[1:]
	}
	return text
}
