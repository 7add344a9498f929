package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

// Element is a type of component, by its number in Lance's tensors.
type Element uint32

// The types that a vector's components can have.
const (
	Float16 Element = 1 + iota
	Float32
	Float64
	// Bit is a component under hamming. A column or a tensor has them eight to a uint8.
	Bit
)

// size returns the bytes in n components.
func (e Element) size(n int) int {
	if e == Bit {
		return n / 8
	}
	return n << e
}

// perItem returns how many components an item of a column or a tensor holds.
func (e Element) perItem() int {
	if e == Bit {
		return 8
	}
	return 1
}

// Type returns the same type in Arrow's terms.
func (e Element) Type() arrow.DataType {
	types := arrow.PrimitiveTypes
	return [...]arrow.DataType{arrow.FixedWidthTypes.Float16, types.Float32, types.Float64, types.Uint8}[e-Float16]
}

// at returns value i of data.
func (e Element) at(data []byte, i int) float64 {
	switch e {
	case Float16:
		return float64(halves()[binary.LittleEndian.Uint16(data[2*i:])])
	case Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	case Bit:
		return float64(data[i/8] >> (i % 8) & 1)
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
}

// set stores the finite value that is nearest to v.
func (e Element) set(data []byte, i int, v float64) {
	switch e {
	case Float16:
		binary.LittleEndian.PutUint16(data[2*i:], toHalf(v))
	case Float32:
		binary.LittleEndian.PutUint32(data[4*i:], math.Float32bits(narrow(v)))
	case Bit:
		bitutil.SetBitTo(data, i, v > 0.5)
	default:
		binary.LittleEndian.PutUint64(data[8*i:], math.Float64bits(v))
	}
}

// narrow keeps a finite value finite.
func narrow(v float64) float32 {
	if size := math.Abs(v); size > math.MaxFloat32 && size <= math.MaxFloat64 {
		v = math.Copysign(math.MaxFloat32, v)
	}
	return float32(v)
}

// halves holds every float16, since looking one up is quicker than converting it.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	all := new([1 << 16]float32)
	for bits := range all {
		all[bits] = half.Float32(float16.FromBits(uint16(bits)))
	}
	return all
})

func toHalf(v float64) uint16 {
	const largest = 65504
	nearest, _ := half.Nearest(max(min(v, largest), -largest))
	return nearest.Uint16()
}

// Matrix is rows of components, as they are stored.
type Matrix struct {
	Element    Element
	Rows, Cols int
	Data       []byte
}

func newMatrix(e Element, rows, cols int) Matrix {
	return Matrix{e, rows, cols, make([]byte, e.size(rows*cols))}
}

// Length returns the items in a row.
func (m Matrix) Length() int { return m.Cols / m.Element.perItem() }

// check refuses a matrix whose bytes are not its shape's worth of finite floats.
func (m Matrix) check() error {
	if m.Element < Float16 || m.Element > Bit {
		return errors.New("the values are not float16, float32, float64 or uint8")
	}
	if m.Rows < 1 || m.Cols < 1 || m.Rows > 8*len(m.Data)/m.Cols || m.Element.size(m.Rows*m.Cols) != len(m.Data) {
		return fmt.Errorf("%d bytes do not make %d by %d values", len(m.Data), m.Rows, m.Cols)
	}
	for i := range m.Rows * m.Cols {
		if v := m.Element.at(m.Data, i); math.IsNaN(v) || math.IsInf(v, 0) {
			return errors.New("a value is NaN or infinite")
		}
	}
	return nil
}

// MatrixOf reads a tensor, which may be nil. [Model.Check] checks the result.
func MatrixOf(t *indexpb.Tensor) Matrix {
	if len(t.GetShape()) != 2 {
		return Matrix{}
	}
	e := Element(t.Element)
	return Matrix{e, int(t.Shape[0]), int(t.Shape[1]) * e.perItem(), t.Data}
}

// Tensor undoes [MatrixOf].
func (m Matrix) Tensor() *indexpb.Tensor {
	if m.Rows == 0 {
		return nil
	}
	return &indexpb.Tensor{Element: uint32(m.Element), Shape: []uint32{uint32(m.Rows), uint32(m.Length())}, Data: m.Data}
}
