// Package vector builds, merges, checks and measures Lance's IVF indexes: IVF_PQ, IVF_SQ,
// IVF_FLAT and IVF_RQ, and the first three with an HNSW graph in each partition.
//
// A segment is two Lance files:
//
//	index.idx      global buffer 1 holds the centroids; the rows, if any, are the graphs
//	auxiliary.idx  _rowid and a code for each entry, partition after partition;
//	               global buffer 1 says where each partition is, and 2 holds
//	               PQ's codebook
//
// PQ's codes are transposed within each partition: of n entries, byte b of entry
// r is at b*n + r. The ids are not. A RaBitQ code takes several columns, of which
// the first is packed in blocks.
//
// A graph has a row for each node of each level, from the lowest level up: the
// node, its neighbours and their distances. A node is the number of an entry
// within its partition.
package vector

import (
	"cmp"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/conflict"
	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// Params are the settings of a vector index, for index.Options. Zero asks for the default.
type Params struct {
	// Type is ivf_pq, the default, ivf_sq, ivf_flat, ivf_rq, ivf_hnsw_sq, ivf_hnsw_pq or ivf_hnsw_flat.
	Type string `json:"-"`

	Metric        string `json:"metric,omitempty" value:"METRIC" choices:"l2,cosine,dot,hamming" help:"l2, cosine, dot or hamming (default: that of the index being replaced; otherwise l2, or cosine for multivectors, or hamming for uint8)"`
	NumPartitions int    `json:"num_partitions,omitempty" help:"IVF partitions in each segment (default: chosen from its number of rows)"`
	NumSubVectors int    `json:"num_sub_vectors,omitempty" only:"ivf_pq,ivf_hnsw_pq" help:"PQ sub-vectors, which must divide the dimension; more give better recall (default: about dimension / 16)"`
	NumBits       int    `json:"num_bits,omitempty" only:"ivf_pq,ivf_hnsw_pq,ivf_rq" help:"bits in a code: 8 or 4 for PQ (default 8), and 1 to 9 for ivf_rq (default 5)"`

	M              int `json:"m,omitempty" only:"ivf_hnsw_sq,ivf_hnsw_pq,ivf_hnsw_flat" help:"neighbours that each node of a graph links to"`
	EfConstruction int `json:"ef_construction,omitempty" only:"ivf_hnsw_sq,ivf_hnsw_pq,ivf_hnsw_flat" help:"candidates from which a node's neighbours are chosen"`
	MaxLevel       int `json:"max_level,omitempty" only:"ivf_hnsw_sq,ivf_hnsw_pq,ivf_hnsw_flat" help:"the most levels in a graph"`

	// Seed drives sampling and training. The same seed gives the same model.
	Seed uint64 `json:"seed,omitempty" help:"the seed for sampling and training"`
	// Model is the stored model to build with, or where to store the one that is trained.
	Model     string `json:"model,omitempty" value:"URI" help:"use this model, which buildindex train stored"`
	Centroids string `json:"centroids,omitempty" value:"FILE" help:"use the centroids in this .npy file"`
	Codebook  string `json:"codebook,omitempty" value:"FILE" only:"ivf_pq,ivf_hnsw_pq" help:"use the codebook in this .npy file"`

	_ [0]func() // no unkeyed literals, so that fields can be added
}

// IndexType returns the Type.
func (p Params) IndexType() string { return cmp.Or(p.Type, model.PQ) }

func paramsOf(spec indexkind.Spec) Params { return indexkind.ParamsOf[Params](spec.Settings) }

func init() {
	for _, name := range model.Kinds {
		indexkind.Register(kind{name})
	}
}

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
	noGraphsKey   = "lance:flat"
	graphsKey     = "lance:hnsw"
	metricKey     = "distance_type"
	storageKey    = "storage_metadata"

	idBytes = 8
)

type kind struct{ name string }

func (k kind) Params() indexkind.Params {
	return Params{Type: k.name, M: defaultM, EfConstruction: defaultEfConstruction, MaxLevel: defaultMaxLevel}
}

func (k kind) hasGraphs() bool { return model.HasGraphs(k.name) }

func (k kind) quantizer() model.QuantizerTraits { return model.QuantizerOf(k.name).Traits() }

// Owns refuses the empty details of old releases, which could be of any kind.
func (k kind) Owns(segment lance.IndexSegment) bool {
	var details indexpb.VectorDetails
	return segment.DetailsName() == detailsName && len(segment.Details) > 0 && proto.Unmarshal(segment.Details, &details) == nil &&
		(details.Graph != nil) == k.hasGraphs() && int(details.Metric) < len(model.Metrics) && model.QuantizerOf(k.name).Owns(&details)
}

func (k kind) Traits() indexkind.Traits {
	versions := []indexkind.Version{{Number: 0, RowIDs: true}, {Number: 1, RowIDs: true}}
	if k.name == model.RQ {
		versions = []indexkind.Version{{Number: 2, RowIDs: true}}
	}
	return indexkind.Traits{
		Rank: 4, Details: detailsName, Serves: indexkind.Similarity, Versions: versions,
		EntryPerRow: true, EntryPerItem: true, MaySkipRows: true, Traits: conflict.Traits{FollowsMoves: true},
	}
}

// summary is the JSON under summaryKey.
type summary struct {
	Type   string `json:"type"`
	Metric string `json:"distance_type"`
}

func summaryOf(m *model.Model) summary { return summary{strings.ToUpper(m.Kind), m.Metric} }

func entriesSchema(c *model.Coder) *arrow.Schema {
	id := arrow.Field{Name: lance.RowID, Type: arrow.PrimitiveTypes.Uint64, Nullable: true}
	return arrow.NewSchema(append([]arrow.Field{id}, c.CodeFields()...), nil)
}
