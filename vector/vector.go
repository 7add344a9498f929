// Package vector builds, merges, checks and grades Lance's IVF_PQ, IVF_SQ and
// IVF_FLAT indexes.
//
// A segment is two Lance files:
//
//	index.idx      no rows; global buffer 1 holds the centroids
//	auxiliary.idx  _rowid and a code for each entry, partition after partition;
//	               global buffer 1 says where each partition is, and 2 holds
//	               PQ's codebook
//
// PQ's codes are transposed within each partition: of n entries, byte b of entry
// r is at b*n + r. The ids are not.
package vector

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// PQ, SQ and Flat plug the three kinds into the index workflow.
var (
	PQ   indexkind.Kind = kind{model.PQ}
	SQ   indexkind.Kind = kind{model.SQ}
	Flat indexkind.Kind = kind{model.Flat}
)

var _ interface {
	indexkind.Trainer
	indexkind.RecallMeter
	indexkind.Inheritor
} = kind{}

const (
	indexFile   = "index.idx"
	entriesFile = "auxiliary.idx"
	detailsName = "VectorIndexDetails"

	// The keys of the files' metadata.
	summaryKey    = "lance:index"
	partitionsKey = "lance:ivf"
	subIndexKey   = "lance:flat"
	metricKey     = "distance_type"
	storageKey    = "storage_metadata"

	idBytes = 8
)

type kind struct{ name string }

func (k kind) Name() string { return k.name }

// Owns refuses the empty details of old releases, which could be of any kind.
func (k kind) Owns(segment lance.IndexSegment) bool {
	var details indexpb.VectorDetails
	if segment.DetailsName() != detailsName || len(segment.Details) == 0 ||
		proto.Unmarshal(segment.Details, &details) != nil || details.Graph != nil || int(details.Metric) >= len(model.Metrics) {
		return false
	}
	switch details.Codes.(type) {
	case *indexpb.VectorDetails_Product_:
		return k.name == model.PQ
	case *indexpb.VectorDetails_Scalar_:
		return k.name == model.SQ
	case *indexpb.VectorDetails_Rabit:
		return false
	}
	return k.name == model.Flat
}

func (kind) Traits() indexkind.Traits {
	return indexkind.Traits{
		Details: detailsName, Serves: indexkind.Similarity,
		Versions:    []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, RowIDs: true}},
		EntryPerRow: true, MaySkipRows: true, Traits: conflict.Traits{FollowsMoves: true},
	}
}

// summary is the JSON under summaryKey.
type summary struct {
	Type   string `json:"type"`
	Metric string `json:"distance_type"`
}

func summaryOf(m *model.Model) summary { return summary{strings.ToUpper(m.Kind), m.Metric} }

// storage is the JSON under storageKey, where it is the one string of a JSON
// list. Each kind has some of the fields.
type storage struct {
	Dim int `json:"dim,omitzero"`

	ScalarBits int     `json:"num_bits,omitzero"`
	Bounds     *bounds `json:"bounds,omitzero"`

	CodebookBuffer int   `json:"codebook_position,omitzero"`
	ProductBits    int   `json:"nbits,omitzero"`
	SubVectors     int   `json:"num_sub_vectors,omitzero"`
	ProductDim     int   `json:"dimension,omitzero"`
	InlineCodebook []int `json:"codebook_tensor,omitzero"`
	Transposed     bool  `json:"transposed,omitzero"`
}

type bounds struct {
	Low  float64 `json:"start"`
	High float64 `json:"end"`
}

// codeField returns the second column of entriesFile.
func codeField(c *model.Coder) arrow.Field {
	if c.Kind == model.Flat {
		return arrow.Field{Name: "flat", Type: arrow.FixedSizeListOf(int32(c.Space.Dim), c.Space.Element.Type())}
	}
	name := map[string]string{model.PQ: "__pq_code", model.SQ: "__sq_code"}[c.Kind]
	return arrow.Field{Name: name, Type: arrow.FixedSizeListOf(int32(c.CodeBytes()), arrow.PrimitiveTypes.Uint8), Nullable: true}
}

func entriesSchema(c *model.Coder) *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: lance.RowID, Type: arrow.PrimitiveTypes.Uint64, Nullable: true}, codeField(c)}, nil)
}
