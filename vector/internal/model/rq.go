package model

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/rabitq"
)

// rabitQuantizer stores a few bits for each component of a vector's rotated offset
// from its centroid. It learns nothing: the rotation is drawn from the seed.
type rabitQuantizer struct{}

func (rabitQuantizer) Traits() QuantizerTraits {
	return QuantizerTraits{Bits: []int{5, 1, 2, 3, 4, 6, 7, 8, 9}, PartitionRows: 4096, Layout: Blocked}
}

func (rabitQuantizer) Owns(details *indexpb.VectorDetails) bool {
	return details.GetRabit() != nil && details.GetRabit().GetRotation() == 0
}

const fastRotation, rawQuery = "fast", "raw_query"

func (rabitQuantizer) Describe(m *Model, details *indexpb.VectorDetails) (Storage, []proto.Message) {
	details.Codes = &indexpb.VectorDetails_Rabit{Rabit: &indexpb.VectorDetails_RaBitQ{Bits: uint32(m.RabitBits)}}
	says := Storage{Bits: m.RabitBits, Rotation: fastRotation, RabitDim: m.Centroids.Cols, Packed: true, Estimator: rawQuery}
	for _, signs := range m.Rotation {
		says.Signs = append(says.Signs, uint16(signs))
	}
	return says, nil
}

func (rabitQuantizer) Read(m *Model, says Storage, _ func(int, proto.Message) error) error {
	if says.Rotation != fastRotation || says.Estimator != rawQuery {
		return errors.New("its RaBitQ codes are of an older form, which is not supported: build the index afresh")
	}
	m.RabitBits = says.Bits
	for _, signs := range says.Signs {
		m.Rotation = append(m.Rotation, byte(signs))
	}
	return nil
}

func (q rabitQuantizer) check(m *Model) error {
	if !slices.Contains(q.Traits().Bits, m.RabitBits) || len(m.Rotation) != rabitq.SignBytes(m.Centroids.Cols) {
		return fmt.Errorf("bad rotation: it has %d bytes of signs, for codes of %d bits", len(m.Rotation), m.RabitBits)
	}
	return CheckRabitDim(m.Centroids.Cols)
}

// CheckRabitDim refuses a dimension that RaBitQ cannot use.
func CheckRabitDim(dim int) error {
	if dim%8 != 0 {
		return fmt.Errorf("RaBitQ needs a dimension that is divisible by 8, not %d: use %s or %s", dim, SQ, PQ)
	}
	return nil
}

func (rabitQuantizer) train(_ context.Context, t Training, c *Coder) error {
	c.RabitBits, c.Rotation = t.Bits, rabitq.DrawSigns(c.Space.Dim, t.Seed)
	return nil
}

func (rabitQuantizer) codec(coder *Coder) codec {
	c := &rabitCodec{Coder: coder}
	if c.RabitBits > 0 { // it has none while it is trained
		c.rabit = rabitq.New(c.Rotation, c.RabitBits, c.Metric == Dot)
		c.rotated = c.Space.shifts().points(c.Centroids)
		for centroid := range slices.Chunk(c.rotated, c.Space.Dim) {
			c.rabit.Rotate(centroid)
		}
	}
	return c
}

// rabitCodec decodes to rotated points, and rotates queries to match.
type rabitCodec struct {
	*Coder
	rabit *rabitq.Quantizer
	// rotated has the centroids.
	rotated []float32
}

func (*rabitCodec) Verbatim() bool { return false }

func (c *rabitCodec) CodeFields() []arrow.Field {
	factor := func(name string) arrow.Field {
		return arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float32, Nullable: true}
	}
	fields := []arrow.Field{byteCodes("_rabit_codes", c.Space.Dim/8), factor("__add_factors"), factor("__scale_factors"), factor("__error_factors")}
	if c.RabitBits <= 1 {
		return fields
	}
	return append(fields, byteCodes("__blocked_ex_codes", c.rabit.ExtraBytes()), factor("__add_factors_ex"), factor("__scale_factors_ex"))
}

func (c *rabitCodec) rotatedCentroid(partition int) []float32 {
	return c.rotated[partition*c.Space.Dim:][:c.Space.Dim]
}

func (c *rabitCodec) Encode(codes []byte, points []float32, matches []kernel.Match) {
	encoder := c.rabit.NewEncoder()
	for r, match := range matches {
		offset := points[r*c.Space.Dim:][:c.Space.Dim]
		kernel.Subtract(offset, offset, c.Centroid(match.Index))
		encoder.Encode(codes[r*c.CodeBytes():][:c.CodeBytes()], offset, c.rotatedCentroid(match.Index))
	}
}

func (c *rabitCodec) Decode(point []float32, code []byte, partition int) float64 {
	return c.rabit.Decode(point, code, c.rotatedCentroid(partition))
}

func (c *rabitCodec) AsSearched(query []float32) []float32 {
	point := make([]float32, len(query))
	for i, v := range query {
		point[i] = narrow(float64(v) + c.Space.offset(i))
	}
	c.rabit.Rotate(point)
	return point
}
