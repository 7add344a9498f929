package filter

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

// truth is ordered so that AND is the minimum, and OR the maximum.
type truth = uint8

const (
	no truth = iota
	unknown
	yes
)

// class is the types that share a representation and can be compared.
type class uint8

const (
	otherClass class = iota // can only be tested for null
	nullClass
	boolClass
	intClass
	floatClass
	decimalClass
	stringClass
	binaryClass
	dateClass
	timestampClass
	timeClass
)

func classOf(t arrow.DataType) class {
	switch id := t.ID(); {
	case id == arrow.NULL:
		return nullClass
	case id == arrow.BOOL:
		return boolClass
	case arrow.IsInteger(id):
		return intClass
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		return floatClass
	case id == arrow.DECIMAL128, id == arrow.DECIMAL256:
		return decimalClass
	case id == arrow.STRING, id == arrow.LARGE_STRING:
		return stringClass
	case id == arrow.BINARY, id == arrow.LARGE_BINARY, id == arrow.FIXED_SIZE_BINARY:
		return binaryClass
	case id == arrow.DATE32, id == arrow.DATE64:
		return dateClass
	case id == arrow.TIMESTAMP:
		return timestampClass
	case id == arrow.TIME32:
		return timeClass
	}
	return otherClass
}

func (c class) inTexts() bool { return c == decimalClass || c == stringClass || c == binaryClass }

func bitWidth(t arrow.DataType) int { return t.(arrow.FixedWidthDataType).BitWidth() }

// vector is an expression's values for a batch, in one of four slices. It may
// point into the batch, and is never changed once it is made.
type vector struct {
	truths []truth
	ints   []int64   // also dates, times, and the bits of a uint64
	floats []float64 // a narrower float is widened
	texts  []string  // also binary, and decimals as by decimalText
	// nulls is nil if there are none. Truths have no need of it.
	nulls []bool
	// source holds lists or structs. Ints are then positions in it, or nil for all in order.
	source arrow.Array
}

func newVector(t arrow.DataType, rows int) (v vector) {
	switch c := classOf(t); {
	case c == boolClass:
		v.truths = make([]truth, rows)
	case c == floatClass:
		v.floats = make([]float64, rows)
	case c.inTexts():
		v.texts = make([]string, rows)
	default:
		v.ints = make([]int64, rows)
	}
	return v
}

func (v *vector) isNull(i int) bool {
	if v.truths != nil {
		return v.truths[i] == unknown
	}
	return v.nulls != nil && v.nulls[i]
}

func (v *vector) setNull(i, rows int) {
	if v.truths != nil {
		v.truths[i] = unknown
		return
	}
	if v.nulls == nil {
		v.nulls = make([]bool, rows)
	}
	v.nulls[i] = true
}

// inheritNulls makes a new vector null wherever an operand is.
func (v *vector) inheritNulls(rows int, operands ...vector) {
	for _, operand := range operands {
		if operand.nulls == nil && operand.truths == nil {
			continue
		}
		for i := range rows {
			if operand.isNull(i) {
				v.setNull(i, rows)
			}
		}
	}
}

// copyValue sets row i to the value that another vector has in row j.
func (v *vector) copyValue(i int, from *vector, j int) {
	switch {
	case v.truths != nil:
		v.truths[i] = from.truths[j]
	case v.floats != nil:
		v.floats[i] = from.floats[j]
	case v.texts != nil:
		v.texts[i] = from.texts[j]
	default:
		v.ints[i] = from.ints[j]
	}
}

func (v *vector) repeated(rows int) vector {
	return vector{repeat(v.truths, rows), repeat(v.ints, rows), repeat(v.floats, rows), repeat(v.texts, rows), repeat(v.nulls, rows), nil}
}

func (v *vector) position(i int) int {
	if v.ints == nil {
		return i
	}
	return int(v.ints[i])
}

// at returns the rows at some positions of a vector of type t, where -1 is null.
func (v *vector) at(t arrow.DataType, positions []int) vector {
	out, hasValues := newVector(t, len(positions)), classOf(t) > nullClass
	out.source = v.source
	for i, from := range positions {
		switch {
		case from < 0 || v.isNull(from):
			out.setNull(i, len(positions))
		case hasValues:
			out.copyValue(i, v, from)
		default:
			out.ints[i] = int64(v.position(from))
		}
	}
	return out
}

// loadAt reads the values at some positions. If all are -1, there may be no array.
func loadAt(t arrow.DataType, values arrow.Array, positions []int) vector {
	var all vector
	if values != nil && values.Len() > 0 {
		all = load(values)
	}
	return all.at(t, positions)
}

func repeat[T any](one []T, rows int) []T {
	if one == nil {
		return nil
	}
	return slices.Repeat(one, rows)
}

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

const signBit = 1 << 63

// ranks returns words that order as the values do, once each is XORed with flip.
func (v *vector) ranks(t arrow.DataType) (words []uint64, flip uint64) {
	switch {
	case v.truths != nil:
		return mapped(v.truths, func(t truth) uint64 { return uint64(t / yes) }), 0
	case v.floats != nil:
		return mapped(v.floats, floatRank), 0
	case t.ID() != arrow.UINT64:
		flip = signBit
	}
	return arrow.GetData[uint64](arrow.GetBytes(v.ints)), flip
}

func mapped[In, Out any](values []In, f func(In) Out) []Out {
	out := make([]Out, len(values))
	for i, value := range values {
		out[i] = f(value)
	}
	return out
}

// load reads a column. Of a type that has no class, it reads only the nulls, and keeps the source.
func load(values arrow.Array) vector {
	rows := values.Len()
	var v vector
	switch a := values.(type) {
	case *array.Null:
		return vector{nulls: repeat([]bool{true}, rows)}
	case *array.Dictionary:
		v = loadDictionary(a)
	case array.ListLike, *array.Struct:
		v.source = a
	case *array.Boolean:
		v.truths = generated(rows, func(i int) truth { return truthOf(a.Value(i)) })
	case *array.Float16:
		v.floats = mapped(a.Values(), func(n float16.Num) float64 { return float64(half.Float32(n)) })
	case *array.Float32:
		v.floats = widened[float64](a.Values())
	case *array.Float64:
		v.floats = a.Values()
	case *array.Decimal128, *array.Decimal256:
		v.texts = loadDecimals(a.Data())
	case array.StringLike:
		v.texts = generated(rows, a.Value)
	case interface{ Value(int) []byte }:
		v.texts = generated(rows, func(i int) string { return view(a.Value(i)) })
	default:
		if classOf(a.DataType()) != otherClass {
			v.ints = loadInts(a.Data())
		}
	}
	if values.NullN() > 0 {
		valid, offset := values.NullBitmapBytes(), values.Data().Offset()
		for i := range rows {
			if !bitutil.BitIsSet(valid, offset+i) {
				v.setNull(i, rows)
			}
		}
	}
	return v
}

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func generated[T any](rows int, value func(int) T) []T {
	out := make([]T, rows)
	for i := range out {
		out[i] = value(i)
	}
	return out
}

func widened[Out int64 | float64, In int8 | int16 | int32 | uint8 | uint16 | uint32 | float32](values []In) []Out {
	out := make([]Out, len(values))
	for i, value := range values {
		out[i] = Out(value)
	}
	return out
}

func loadInts(data arrow.ArrayData) []int64 {
	switch t := data.DataType(); {
	case t.ID() == arrow.UINT8:
		return widened[int64](arrow.GetValues[uint8](data, 1))
	case t.ID() == arrow.UINT16:
		return widened[int64](arrow.GetValues[uint16](data, 1))
	case t.ID() == arrow.UINT32:
		return widened[int64](arrow.GetValues[uint32](data, 1))
	case bitWidth(t) == 8:
		return widened[int64](arrow.GetValues[int8](data, 1))
	case bitWidth(t) == 16:
		return widened[int64](arrow.GetValues[int16](data, 1))
	case bitWidth(t) == 32:
		return widened[int64](arrow.GetValues[int32](data, 1))
	}
	return arrow.GetValues[int64](data, 1)
}

func loadDecimals(data arrow.ArrayData) []string {
	width := bitWidth(data.DataType()) / 8
	raw, texts := data.Buffers()[1].Bytes()[data.Offset()*width:], make([]byte, data.Len()*decimalBytes)
	return generated(data.Len(), func(i int) string {
		value, text := raw[i*width:][:width], texts[i*decimalBytes:][:decimalBytes]
		for at := 0; at < decimalBytes; at += 8 {
			word := uint64(int8(value[width-1]) >> 7)
			if at < width {
				word = binary.LittleEndian.Uint64(value[at:])
			}
			binary.BigEndian.PutUint64(text[decimalBytes-8-at:], word)
		}
		text[0] ^= 0x80
		return view(text)
	})
}

func loadDictionary(a *array.Dictionary) vector {
	rows, t := a.Len(), a.Dictionary().DataType()
	v := newVector(t, rows)
	if a.Dictionary().Len() == 0 {
		return v
	}
	values, hasValues := load(a.Dictionary()), classOf(t) > nullClass
	for i := range rows {
		if a.IsNull(i) || values.isNull(a.GetValueIndex(i)) {
			v.setNull(i, rows)
		} else if hasValues {
			v.copyValue(i, &values, a.GetValueIndex(i))
		}
	}
	return v
}
