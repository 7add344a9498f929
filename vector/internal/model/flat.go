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

func (flatQuantizer) Traits() QuantizerTraits { return QuantizerTraits{PartitionRows: 4096} }

func (flatQuantizer) Owns(details *indexpb.VectorDetails) bool {
	return details.Codes == nil || details.GetFlat() != nil
}

func (flatQuantizer) Describe(m *Model, details *indexpb.VectorDetails) (Storage, []proto.Message) {
	details.Codes = &indexpb.VectorDetails_Flat{Flat: &indexpb.VectorDetails_Present{}}
	return Storage{Dim: m.Centroids.Cols}, nil
}

func (flatQuantizer) Read(*Model, Storage, func(int, proto.Message) error) error { return nil }
func (flatQuantizer) check(*Model) error                                         { return nil }
func (flatQuantizer) train(context.Context, Training, *Coder) error              { return nil }
func (flatQuantizer) codec(c *Coder) codec                                       { return flatCodec{c.Space} }

type flatCodec struct{ space Space }

func (c flatCodec) CodeField() arrow.Field {
	return arrow.Field{Name: "flat", Type: arrow.FixedSizeListOf(int32(c.space.Dim), c.space.Element.Type())}
}

func (c flatCodec) CodeBytes() int                     { return c.space.VectorBytes() }
func (c flatCodec) Verbatim() bool                     { return c.space.Metric != Cosine }
func (flatCodec) AsSearched(query []float32) []float32 { return query }

func (c flatCodec) Encode(codes []byte, points []float32, matches []kernel.Match) {
	if c.Verbatim() {
		return
	}
	for r := range matches {
		c.space.store(codes[r*c.CodeBytes():], points[r*c.space.Dim:][:c.space.Dim])
	}
}

func (c flatCodec) Decode(point []float32, code []byte, _ int) {
	c.space.widen(point, c.space.Element, code)
}
