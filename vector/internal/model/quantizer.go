package model

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// The kinds of index, by their names on the command line.
const (
	PQ       = "ivf_pq"
	SQ       = "ivf_sq"
	Flat     = "ivf_flat"
	RQ       = "ivf_rq"
	HNSWSQ   = "ivf_hnsw_sq"
	HNSWPQ   = "ivf_hnsw_pq"
	HNSWFlat = "ivf_hnsw_flat"
)

// Kinds starts with the most common.
var Kinds = []string{PQ, SQ, Flat, RQ, HNSWSQ, HNSWPQ, HNSWFlat}

var quantizers = map[string]Quantizer{
	PQ: productQuantizer{}, SQ: scalarQuantizer{}, Flat: flatQuantizer{}, RQ: rabitQuantizer{},
	HNSWPQ: productQuantizer{}, HNSWSQ: scalarQuantizer{}, HNSWFlat: flatQuantizer{},
}

// HasGraphs reports whether a kind has an HNSW graph in each partition.
func HasGraphs(kind string) bool { return kind == HNSWSQ || kind == HNSWPQ || kind == HNSWFlat }

// QuantizerOf returns that of one of the [Kinds].
func QuantizerOf(kind string) Quantizer { return quantizers[kind] }

// Quantizer is a way to store vectors. It holds no state: what it learns is in a [Model].
type Quantizer interface {
	Traits() QuantizerTraits
	// Owns reports whether a segment's details name this quantizer.
	Owns(*indexpb.VectorDetails) bool
	// Describe sets the details' codes. It returns what the file of entries says of a
	// model, and that file's global buffers from number 2 on.
	Describe(*Model, *indexpb.VectorDetails) (Storage, []proto.Message)
	// Read undoes Describe.
	Read(m *Model, says Storage, readBuffer func(number int, into proto.Message) error) error

	check(*Model) error
	// train adds to a model that has its centroids whatever else it lacks.
	train(context.Context, Training, *Coder) error
	codec(*Coder) codec
}

// QuantizerTraits are the plain facts about a quantizer.
type QuantizerTraits struct {
	// Bits are the sizes that the code of a component or sub-vector can have. The first is the default.
	Bits []int
	// PartitionRows is stock Lance's default.
	PartitionRows int64
	// Learns says that it is trained on a sample, even if the centroids are given.
	Learns      bool
	HasCodebook bool
	// Binary says that it can store bits, for hamming.
	Binary bool
	// Layout is that of the first column of codes, within each partition.
	Layout Layout
}

// Layout is an order of the bytes in a column of codes.
type Layout int

// The layouts.
const (
	// ByRow has one code after another.
	ByRow Layout = iota
	// Transposed has the first byte of every code, then the second, and so on.
	Transposed
	// Blocked is that of rabitq.PackSigns.
	Blocked
)

// codec is a quantizer that is bound to a model and a column.
type codec interface {
	// CodeFields returns the columns of the codes. A code is its values in them, end to end.
	CodeFields() []arrow.Field
	// Verbatim reports whether a row's code is its vector, byte for byte.
	Verbatim() bool
	// Encode writes the codes of assigned points end to end, unless they are
	// verbatim. It may overwrite the points.
	Encode(codes []byte, points []float32, matches []kernel.Match)
	// Decode sets point to what a code in a partition stands for. It returns what stock
	// Lance adds to a query's distance from that point.
	Decode(point []float32, code []byte, partition int) float64
	// AsSearched returns the point that stock Lance compares with decoded rows for a query.
	AsSearched(query []float32) []float32
}

func byteCodes(name string, size int) arrow.Field {
	return arrow.Field{Name: name, Type: arrow.FixedSizeListOf(int32(size), arrow.PrimitiveTypes.Uint8), Nullable: true}
}

// ValueBytes returns the size of a value in a column of codes.
func ValueBytes(field arrow.Field) int {
	if list, ok := field.Type.(*arrow.FixedSizeListType); ok {
		return int(list.Len()) * ValueBytes(list.ElemField())
	}
	return field.Type.(arrow.FixedWidthDataType).Bytes()
}

// Storage is the JSON that describes a file's codes. Each quantizer has some of the fields.
type Storage struct {
	Dim int `json:"dim,omitzero"`

	Bits   int     `json:"num_bits,omitzero"`
	Bounds *bounds `json:"bounds,omitzero"`

	CodebookBuffer int   `json:"codebook_position,omitzero"`
	ProductBits    int   `json:"nbits,omitzero"`
	SubVectors     int   `json:"num_sub_vectors,omitzero"`
	ProductDim     int   `json:"dimension,omitzero"`
	InlineCodebook []int `json:"codebook_tensor,omitzero"`
	Transposed     bool  `json:"transposed,omitzero"`

	// Signs are bytes, which as a []byte would be written in base64.
	Signs     []uint16 `json:"fast_rotation_signs,omitzero"`
	Rotation  string   `json:"rotation_type,omitzero"`
	RabitDim  int      `json:"code_dim,omitzero"`
	Packed    bool     `json:"packed,omitzero"`
	Estimator string   `json:"query_estimator,omitzero"`
}

type bounds struct {
	Low  float64 `json:"start"`
	High float64 `json:"end"`
}
