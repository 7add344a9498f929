package model

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// scalarQuantizer stores each component as one of 256 levels between the model's bounds.
type scalarQuantizer struct{}

func (scalarQuantizer) Traits() QuantizerTraits {
	return QuantizerTraits{Bits: []int{8}, PartitionRows: 8192, Learns: true}
}

func (scalarQuantizer) Owns(details *indexpb.VectorDetails) bool { return details.GetScalar() != nil }

func (scalarQuantizer) Describe(m *Model, details *indexpb.VectorDetails) (Storage, []proto.Message) {
	details.Codes = &indexpb.VectorDetails_Scalar_{Scalar: &indexpb.VectorDetails_Scalar{Bits: 8}}
	return Storage{Dim: m.Centroids.Cols, Bits: 8, Bounds: &bounds{m.Low, m.High}}, nil
}

func (scalarQuantizer) Read(m *Model, says Storage, _ func(int, proto.Message) error) error {
	if says.Bounds == nil || says.Bits != 8 {
		return errors.New("it does not hold 8-bit codes with their bounds")
	}
	m.Low, m.High = says.Bounds.Low, says.Bounds.High
	return nil
}

func (scalarQuantizer) check(*Model) error { return nil }

func (scalarQuantizer) train(_ context.Context, t Training, c *Coder) error {
	c.Low, c.High = math.Inf(1), math.Inf(-1)
	var widening sync.Mutex
	return t.points(c.Space).Thin(quantizerRows, t.Seed).Each(t.Threads, func(points []float32, _ int) {
		low, high := math.Inf(1), math.Inf(-1)
		for point := range slices.Chunk(points, c.Space.Dim) {
			for i, v := range point {
				// Adding even a zero offset makes -0 into 0, so the order of the rows cannot show.
				if value := float64(v) + c.Space.offset(i); value < low || value > high {
					low, high = min(low, value), max(high, value)
				}
			}
		}
		widening.Lock()
		defer widening.Unlock()
		c.Low, c.High = min(c.Low, low), max(c.High, high)
	})
}

func (scalarQuantizer) codec(c *Coder) codec { return scalarCodec{c.Space, c.Low, c.High} }

type scalarCodec struct {
	space     Space
	low, high float64
}

func (c scalarCodec) CodeFields() []arrow.Field {
	return []arrow.Field{byteCodes("__sq_code", c.space.Dim)}
}
func (scalarCodec) Verbatim() bool { return false }

func (c scalarCodec) Encode(codes []byte, points []float32, matches []kernel.Match) {
	dim := c.space.Dim
	for r := range matches {
		c.encode(codes[r*dim:][:dim], points[r*dim:][:dim])
	}
}

// encode truncates, because stock Lance does so to a query.
func (c scalarCodec) encode(code []byte, point []float32) {
	if c.high == c.low {
		clear(code)
		return
	}
	low, width, origin := c.low, c.high-c.low, c.space.origin
	for i, v := range point {
		value := float64(v)
		if origin != nil {
			value += origin[i]
		}
		switch level := (value - low) * 255 / width; {
		case level >= 255:
			code[i] = 255
		case level > 0:
			code[i] = byte(level)
		default:
			code[i] = 0
		}
	}
}

func (c scalarCodec) Decode(point []float32, code []byte, _ int) float64 {
	step := (c.high - c.low) / 255
	for i, level := range code {
		point[i] = narrow(c.low + float64(level)*step - c.space.offset(i))
	}
	return 0
}

func (c scalarCodec) grid([]float32) grid {
	g := grid{centre: make([]float32, c.space.Dim), scale: 1, levels: true}
	if c.Decode(g.centre, bytes.Repeat([]byte{128}, c.space.Dim), 0); c.high > c.low {
		g.scale = 255 / (c.high - c.low)
	}
	return g
}

// AsSearched quantizes the query too, except under dot.
func (c scalarCodec) AsSearched(query []float32) []float32 {
	if c.space.Metric == Dot {
		return query
	}
	code, point := make([]byte, len(query)), make([]float32, len(query))
	c.encode(code, query)
	c.Decode(point, code, 0)
	return point
}
