package model

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// MaxDim is the most items that a vector may have.
const MaxDim = 1 << 14

// The metrics, by their names in Lance's files.
const (
	L2      = "l2"
	Cosine  = "cosine"
	Dot     = "dot"
	Hamming = "hamming"
)

// Metrics is in the order of their numbers in a segment's details.
var Metrics = []string{L2, Cosine, Dot, Hamming}

// Why a row cannot be indexed.
const (
	Null          = "null vector"
	NullComponent = "null component"
	NotFinite     = "NaN or infinite component"
	Zero          = "zero vector, which has no cosine"
	Empty         = "empty list of vectors"
)

// Space turns a column's vectors into points: the float32 rows that all the
// arithmetic works on. Under cosine, a point has unit length. Under hamming it has
// a 0 or a 1 for each bit, so that its squared distances are the hamming distances.
type Space struct {
	Element Element
	// Dim is the components of a point.
	Dim    int
	Metric string
	// Multi says that each row is a list of vectors.
	Multi bool
	// origin is subtracted from float64 vectors, so that ones which are far from
	// zero keep their differences. It is nil otherwise.
	origin []float64
}

// SpaceOf refuses a type that cannot be indexed with the metric. An empty metric
// asks for the type's default.
func SpaceOf(t arrow.DataType, metric string) (Space, error) {
	s, vector := Space{Metric: L2}, t
	if list, ok := t.(*arrow.ListType); ok {
		s.Multi, s.Metric, vector = true, Cosine, list.Elem()
	}
	list, ok := vector.(*arrow.FixedSizeListType)
	for e := Float16; ok && e <= Bit; e++ {
		if list.Elem().ID() == e.Type().ID() {
			s.Element, s.Dim = e, int(list.Len())*e.perItem()
		}
	}
	switch {
	case s.Element == 0 || s.Element == Bit && s.Multi:
		return Space{}, fmt.Errorf("its type is %s, not a fixed-size list of float16, float32, float64 or uint8, or a list of such float vectors: "+
			"cast a list to one, and give other columns a btree", t)
	case list.Len() < 1 || list.Len() > MaxDim:
		return Space{}, fmt.Errorf("its vectors have %d dimensions, and the limit is %d", list.Len(), MaxDim)
	case s.Element == Bit:
		s.Metric = Hamming
	}
	switch {
	case metric == "" || metric == s.Metric:
	case s.Multi:
		return Space{}, fmt.Errorf("its rows are lists of vectors, which Lance searches only by cosine, not by %s", metric)
	case s.Element == Bit:
		return Space{}, fmt.Errorf("its vectors are bytes, which Lance searches only by hamming: cast them to floats for %s", metric)
	case metric == Hamming:
		return Space{}, fmt.Errorf("hamming compares the bits of uint8 vectors, and its vectors are of %s", s.Element.Type())
	default:
		s.Metric = metric
	}
	return s, nil
}

// Length returns the items in a stored vector.
func (s Space) Length() int { return s.Dim / s.Element.perItem() }

// VectorBytes returns the size of a stored vector.
func (s Space) VectorBytes() int { return s.Element.size(s.Dim) }

// around returns the space with its origin among some vectors, if that helps.
func (s Space) around(vectors Matrix) Space {
	if s.Element != Float64 || s.Metric != L2 {
		return s
	}
	s.origin = make([]float64, s.Dim)
	values := make([]float64, min(vectors.Rows, 15))
	for d := range s.origin {
		for i := range values {
			values[i] = vectors.Element.at(vectors.Data, i*s.Dim+d)
		}
		slices.Sort(values)
		s.origin[d] = values[len(values)/2]
	}
	return s
}

func (s Space) geometry() kmeans.Geometry {
	if s.Metric == Dot {
		return kmeans.Aligned
	}
	return kmeans.Nearest
}

func (s Space) offset(d int) float64 {
	if s.origin == nil {
		return 0
	}
	return s.origin[d]
}

// Load sets point from a vector, or returns why it cannot be indexed.
func (s Space) Load(point []float32, vector []byte) (unfit string) {
	if s.Element == Float64 && s.Metric == Cosine {
		loadScaled(point, vector)
	} else {
		s.widen(point, s.Element, vector)
	}
	switch square := kernel.Dot(point, point); {
	case math.IsNaN(square) || math.IsInf(square, 0):
		return NotFinite
	case s.Metric == Cosine && square == 0:
		return Zero
	case s.Metric == Cosine:
		kernel.Normalize(point, point)
	}
	return ""
}

// loadScaled keeps the direction of a float64 vector that float32 cannot hold.
func loadScaled(point []float32, vector []byte) {
	largest := math.SmallestNonzeroFloat64
	for i := range point {
		largest = max(largest, math.Abs(Float64.at(vector, i)))
	}
	for i := range point {
		point[i] = float32(Float64.at(vector, i) / largest)
	}
}

// widen converts one vector, and does nothing else.
func (s Space) widen(point []float32, e Element, vector []byte) {
	switch {
	case e == Float32 && s.origin == nil:
		copy(arrow.GetBytes(point), vector)
	case e == Float16 && s.origin == nil:
		table := halves()
		for i := range point {
			point[i] = table[binary.LittleEndian.Uint16(vector[2*i:])]
		}
	case e == Bit:
		for i := range point {
			point[i] = float32(vector[i/8] >> (i % 8) & 1)
		}
	default:
		for i := range point {
			point[i] = narrow(e.at(vector, i) - s.offset(i))
		}
	}
}

// points converts the rows of a matrix.
func (s Space) points(m Matrix) []float32 {
	points, size := make([]float32, m.Rows*s.Dim), m.Element.size(s.Dim)
	for r := range m.Rows {
		s.widen(points[r*s.Dim:][:s.Dim], m.Element, m.Data[r*size:][:size])
	}
	return points
}

// store undoes widen.
func (s Space) store(vector []byte, point []float32) {
	if s.Element == Float32 {
		copy(vector, arrow.GetBytes(point))
		return
	}
	for i, v := range point {
		s.Element.set(vector, i, float64(v)+s.offset(i))
	}
}

// matrix undoes points.
func (s Space) matrix(points []float32) Matrix {
	m := newMatrix(s.Element, len(points)/s.Dim, s.Dim)
	for r := range m.Rows {
		s.store(m.Data[r*s.VectorBytes():], points[r*s.Dim:][:s.Dim])
	}
	return m
}

// shifts returns the space of differences between points, which has no origin.
func (s Space) shifts() Space {
	s.origin = nil
	return s
}

// Distance orders points as the metric does: the least is the nearest.
func (s Space) Distance(a, b []float32) float64 {
	if s.Metric == Dot {
		return -kernel.Dot(a, b)
	}
	return kernel.Distance(a, b)
}
