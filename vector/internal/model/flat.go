package model

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// flatQuantizer keeps vectors whole. Under cosine they have unit length.
type flatQuantizer struct{}

func (flatQuantizer) Traits() QuantizerTraits {
	return QuantizerTraits{PartitionRows: 4096, Binary: true}
}

func (flatQuantizer) Owns(details *indexpb.VectorDetails) bool {
	return details.Codes == nil || details.GetFlat() != nil
}

func (flatQuantizer) Describe(m *Model, details *indexpb.VectorDetails) (Storage, []proto.Message) {
	details.Codes = &indexpb.VectorDetails_Flat{Flat: &indexpb.VectorDetails_Present{}}
	return Storage{Dim: m.Centroids.Length()}, nil
}

func (flatQuantizer) Read(*Model, Storage, func(int, proto.Message) error) error { return nil }
func (flatQuantizer) check(*Model) error                                         { return nil }
func (flatQuantizer) train(context.Context, Training, *Coder) error              { return nil }
func (flatQuantizer) codec(c *Coder) codec                                       { return flatCodec{c.Space} }

type flatCodec struct{ space Space }

func (c flatCodec) CodeFields() []arrow.Field {
	vector := arrow.FixedSizeListOf(int32(c.space.Length()), c.space.Element.Type())
	return []arrow.Field{{Name: "flat", Type: vector, Nullable: c.space.Element == Bit}}
}

func (c flatCodec) Verbatim() bool                     { return c.space.Metric != Cosine }
func (flatCodec) AsSearched(query []float32) []float32 { return query }

func (c flatCodec) Encode(codes []byte, points []float32, matches []kernel.Match) {
	if c.Verbatim() {
		return
	}
	for r := range matches {
		c.space.store(codes[r*c.space.VectorBytes():], points[r*c.space.Dim:][:c.space.Dim])
	}
}

func (c flatCodec) Decode(point []float32, code []byte, _ int) float64 {
	c.space.widen(point, c.space.Element, code)
	return 0
}

// grid keeps floats whole, since eight bits may not tell near vectors apart.
func (c flatCodec) grid(centroid []float32) grid {
	switch c.space.Metric {
	case Hamming:
		return grid{centre: make([]float32, c.space.Dim), scale: 1}
	case Dot:
		return grid{centre: make([]float32, c.space.Dim), floats: true}
	}
	return grid{centre: centroid, floats: true}
}
