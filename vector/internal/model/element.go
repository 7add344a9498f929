package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
)

// Element is a type of float, by its number in Lance's tensors.
type Element uint32

// The types that a vector's components can have.
const (
	Float16 Element = 1 + iota
	Float32
	Float64
)

// Size returns the bytes in a value.
func (e Element) Size() int { return 1 << e }

// Type returns the same type in Arrow's terms.
func (e Element) Type() arrow.DataType {
	return [...]arrow.DataType{arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64}[e-Float16]
}

// at returns value i of data.
func (e Element) at(data []byte, i int) float64 {
	switch e {
	case Float16:
		return float64(halves()[binary.LittleEndian.Uint16(data[2*i:])])
	case Float32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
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

// Matrix is rows of floats, as they are stored.
type Matrix struct {
	Element    Element
	Rows, Cols int
	Data       []byte
}

func newMatrix(e Element, rows, cols int) Matrix {
	return Matrix{e, rows, cols, make([]byte, rows*cols*e.Size())}
}

// check refuses a matrix whose bytes are not its shape's worth of finite floats.
func (m Matrix) check() error {
	if m.Element < Float16 || m.Element > Float64 {
		return errors.New("the values are not float16, float32 or float64")
	}
	if m.Rows < 1 || m.Cols < 1 || m.Rows > len(m.Data)/m.Cols || m.Rows*m.Cols*m.Element.Size() != len(m.Data) {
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
	return Matrix{Element(t.Element), int(t.Shape[0]), int(t.Shape[1]), t.Data}
}

// Tensor undoes [MatrixOf].
func (m Matrix) Tensor() *indexpb.Tensor {
	if m.Rows == 0 {
		return nil
	}
	return &indexpb.Tensor{Element: uint32(m.Element), Shape: []uint32{uint32(m.Rows), uint32(m.Cols)}, Data: m.Data}
}
