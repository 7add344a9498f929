package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// productQuantizer cuts a vector into sub-vectors, and stores the number of the
// nearest codeword for each.
type productQuantizer struct{}

func (productQuantizer) Traits() QuantizerTraits {
	return QuantizerTraits{Bits: []int{8, 4}, PartitionRows: 8192, Learns: true, HasCodebook: true, Layout: Transposed}
}

func (productQuantizer) Owns(details *indexpb.VectorDetails) bool { return details.GetProduct() != nil }

// residual reports whether PQ encodes a point less its centroid.
func (m *Model) residual() bool { return m.Metric != Dot }

func (productQuantizer) Describe(m *Model, details *indexpb.VectorDetails) (Storage, []proto.Message) {
	details.Codes = &indexpb.VectorDetails_Product_{Product: &indexpb.VectorDetails_Product{Bits: uint32(m.Bits()), SubVectors: uint32(m.SubVectors)}}
	return Storage{
		CodebookBuffer: 2, ProductBits: m.Bits(), SubVectors: m.SubVectors, ProductDim: m.Centroids.Cols, InlineCodebook: []int{}, Transposed: true,
	}, []proto.Message{m.Codebook.Tensor()}
}

func (productQuantizer) Read(m *Model, says Storage, readBuffer func(int, proto.Message) error) error {
	if says.CodebookBuffer == 0 {
		return errors.New("its codebook is stored as only old releases of Lance did")
	}
	var codebook indexpb.Tensor
	err := readBuffer(says.CodebookBuffer, &codebook)
	m.Codebook, m.SubVectors = MatrixOf(&codebook), says.SubVectors
	return err
}

func (productQuantizer) check(m *Model) error {
	if err := m.Codebook.check(); err != nil {
		return fmt.Errorf("bad codebook: %w", err)
	}
	if m.Codebook.Rows != 1<<m.Bits() || m.Codebook.Cols != m.Centroids.Cols {
		return fmt.Errorf("bad codebook: it has %d codewords of %d dimensions", m.Codebook.Rows, m.Codebook.Cols)
	}
	return CheckSubVectors(m.Centroids.Cols, m.SubVectors, m.Bits())
}

// CheckSubVectors refuses a number of sub-vectors that PQ cannot use.
func CheckSubVectors(dim, subVectors, bits int) error {
	var usable []string
	for n := 8 / bits; n <= dim; n += 8 / bits {
		if dim%n != 0 {
			continue
		}
		if usable = append(usable, strconv.Itoa(n)); n == subVectors {
			return nil
		}
	}
	rule := fmt.Sprintf("the number of sub-vectors must divide the dimension, %d", dim)
	if bits == 4 {
		rule += ", and be even for 4-bit codes"
	}
	if usable == nil {
		return fmt.Errorf("%s: no number does, so use 8 bits", rule)
	}
	return fmt.Errorf("%s: use one of %s, not %d", rule, strings.Join(usable, ", "), subVectors)
}

func (productQuantizer) codec(coder *Coder) codec {
	c := &productCodec{Coder: coder}
	if c.Codebook.Rows > 0 { // it has none while it is trained
		c.codebook = c.Space.shifts().points(c.Codebook)
		for words := range slices.Chunk(c.codebook, len(c.codebook)/c.SubVectors) {
			c.codewords = append(c.codewords, kernel.NewSet(words, c.Space.Dim/c.SubVectors, nil, 1))
		}
	}
	return c
}

type productCodec struct {
	*Coder
	codebook  []float32
	codewords []*kernel.Set

	// The rest is for graphs.
	measured sync.Once
	middle   []float32
	scale    float64
}

func (c *productCodec) CodeFields() []arrow.Field {
	return []arrow.Field{byteCodes("__pq_code", c.SubVectors*c.Bits()/8)}
}

func (*productCodec) Verbatim() bool                       { return false }
func (*productCodec) AsSearched(query []float32) []float32 { return query }

func (c *productCodec) Encode(codes []byte, points []float32, matches []kernel.Match) {
	dim, stride := c.Space.Dim, c.CodeBytes()
	if c.residual() {
		for r, match := range matches {
			point := points[r*dim:][:dim]
			kernel.Subtract(point, point, c.Centroid(match.Index))
		}
	}
	var buffer [4 * kernel.BatchRows]kernel.Match
	for first := 0; first < len(matches); first += len(buffer) {
		nearest := buffer[:min(len(buffer), len(matches)-first)]
		for sub, words := range c.codewords {
			words.Nearest(points[first*dim+sub*dim/c.SubVectors:], dim, nearest)
			c.putCodes(codes[first*stride:], stride, sub, nearest)
		}
	}
}

// putCodes puts two 4-bit codes in a byte, the even sub-vector's in the low half.
func (c *productCodec) putCodes(codes []byte, stride, sub int, matches []kernel.Match) {
	bit := sub * c.Bits()
	codes = codes[bit/8:]
	if bit%8 == 0 {
		for r, match := range matches {
			codes[r*stride] = byte(match.Index)
		}
		return
	}
	for r, match := range matches {
		codes[r*stride] |= byte(match.Index) << 4
	}
}

func (c *productCodec) Decode(point []float32, code []byte, partition int) float64 {
	length, bits, words := c.Space.Dim/c.SubVectors, c.Bits(), c.Codebook.Rows
	for sub := range c.SubVectors {
		word := int(code[sub*bits/8]>>(sub*bits%8)) & (words - 1)
		copy(point[sub*length:], c.codebook[(sub*words+word)*length:][:length])
	}
	if c.residual() {
		for i, v := range c.Centroid(partition) {
			point[i] += v
		}
	}
	return 0
}

// grid spans the codewords, but for any that lie far from all others.
func (c *productCodec) grid(centroid []float32) grid {
	c.measured.Do(c.measure)
	g := grid{centre: slices.Clone(c.middle), scale: c.scale}
	if c.residual() {
		for i, v := range centroid {
			g.centre[i] += v
		}
	}
	return g
}

func (c *productCodec) measure() {
	length, words := c.Space.Dim/c.SubVectors, c.Codebook.Rows
	values, offsets := make([]float32, words), make([]float64, 0, len(c.codebook))
	for d := range c.Space.Dim {
		for word := range values {
			values[word] = c.codebook[(d/length*words+word)*length+d%length]
		}
		slices.Sort(values)
		c.middle = append(c.middle, values[words/2])
		for _, v := range values {
			if offset := math.Abs(float64(v) - float64(values[words/2])); offset > 0 {
				offsets = append(offsets, offset)
			}
		}
	}
	if c.scale = 1; len(offsets) > 0 {
		slices.Sort(offsets)
		c.scale = math.MaxInt8 / min(offsets[len(offsets)-1], 3*offsets[len(offsets)*99/100])
	}
}
