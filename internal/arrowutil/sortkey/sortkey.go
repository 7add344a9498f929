// Package sortkey maps Arrow values to a form that sorts without knowing their
// type, and back.
//
// A value of up to 64 bits becomes a word that orders as an unsigned integer.
// Anything longer becomes bytes that order bytewise. Floats follow the IEEE
// total order, as Lance's indexes do: -NaN, -Inf, ..., -0, +0, ..., +Inf, +NaN.
package sortkey

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// MaxLength is the longest key, in bytes, that can be indexed.
const MaxLength = 16 << 20

type class uint8

const (
	boolean class = iota
	unsigned
	signed
	float
	// The classes below are bytes.
	decimal
	fixedBytes
	varBytes
	largeVarBytes
)

// Codec converts the values of one Arrow type.
type Codec struct {
	Type  arrow.DataType
	class class
	width int // bytes of a fixed-width value
}

// For returns the codec of a type, or an error if its values have no order.
func For(t arrow.DataType) (Codec, error) {
	c := Codec{Type: t}
	switch t.ID() {
	case arrow.BOOL:
		c.class = boolean
	case arrow.UINT8, arrow.UINT16, arrow.UINT32, arrow.UINT64:
		c.class = unsigned
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64,
		arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION:
		c.class = signed
	case arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		c.class = float
	case arrow.DECIMAL128, arrow.DECIMAL256:
		c.class = decimal
	case arrow.FIXED_SIZE_BINARY:
		c.class = fixedBytes
	case arrow.STRING, arrow.BINARY:
		c.class = varBytes
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		c.class = largeVarBytes
	default:
		return c, fmt.Errorf("type %s is not supported: it takes numbers, booleans, dates, times, strings or binary; "+
			"lists take a label_list, and vectors take an ivf index", t)
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		c.width = fixed.BitWidth() / 8
	}
	return c, checkLength(c.width)
}

func checkLength(n int) error {
	if n > MaxLength {
		return fmt.Errorf("a value has %d bytes, and the limit for a key is %d", n, MaxLength)
	}
	return nil
}

// Wide reports whether keys are bytes rather than words.
func (c Codec) Wide() bool { return c.class >= decimal }

// IsFloat reports whether keys can be NaN.
func (c Codec) IsFloat() bool { return c.class == float }

// Infinities returns the words of -Inf and +Inf for a float type. Every word
// outside of them is a NaN.
func (c Codec) Infinities() (negative, positive uint64) {
	inf := [...]uint64{2: 0x7c00, 4: 0x7f80_0000, 8: 0x7ff0_0000_0000_0000}[c.width]
	return (c.signBit() - 1) ^ inf, c.signBit() | inf
}

// IsNaN reports whether key i of a list is a NaN.
func (c Codec) IsNaN(l *List, i int) bool {
	if !c.IsFloat() {
		return false
	}
	negative, positive := c.Infinities()
	return l.Words[i] < negative || l.Words[i] > positive
}

// NaN returns the word of the usual NaN of a float type.
func (c Codec) NaN() uint64 {
	_, inf := c.Infinities()
	return inf | (inf&-inf)>>1
}

func (c Codec) signBit() uint64 { return 1 << (8*c.width - 1) }

// Key returns the value at i as bytes that order bytewise, or nil if it is null.
// It is for single values such as bounds: use [Codec.Append] for many.
func (c Codec) Key(values arrow.Array, i int) []byte {
	if values.IsNull(i) {
		return nil
	}
	list := List{Wide: c.Wide()}
	c.appendRange(&list, values, i, i+1)
	return list.Key(0)
}
