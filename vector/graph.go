package vector

import (
	"cmp"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/hnsw"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

const (
	// These are stock Lance's.
	defaultM, defaultEfConstruction, defaultMaxLevel = 20, 150, 7
	minM                                             = 4
	graphPartitionRows                               = 1 << 20
	prefetchDistance                                 = 2

	maxM, maxEfConstruction, maxLevel = 512, 10_000, 64
	// unevenness is how many times the mean the largest partition may hold by default.
	unevenness = 3
)

var graphSchema = arrow.NewSchema([]arrow.Field{
	{Name: "__vector_id", Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
	{Name: "__neighbors", Type: arrow.ListOf(arrow.PrimitiveTypes.Uint32), Nullable: true},
	{Name: "_distance", Type: arrow.ListOf(arrow.PrimitiveTypes.Float32), Nullable: true},
}, nil)

// graphMetadata is the JSON for one partition under graphsKey.
type graphMetadata struct {
	Entry  uint32      `json:"entry_point"`
	Params graphParams `json:"params"`
	// Starts has each level's first row within the graph, and then the number of rows.
	Starts []int64 `json:"level_offsets"`
}

func (m graphMetadata) rows() int64 { return m.Starts[len(m.Starts)-1] }

type graphParams struct {
	MaxLevel       int `json:"max_level"`
	M              int `json:"m"`
	EfConstruction int `json:"ef_construction"`
	Prefetch       int `json:"prefetch_distance"`
}

func graphParamsOf(p Params) graphParams {
	return graphParams{p.MaxLevel, p.M, p.EfConstruction, prefetchDistance}
}

// settleGraph fills in the defaults, and refuses what stock Lance could not go on with.
func (k kind) settleGraph(p *Params) error {
	if !k.hasGraphs() {
		if p.M != 0 || p.EfConstruction != 0 || p.MaxLevel != 0 {
			return errclass.Usagef("m, ef_construction and max_level are only for %s, %s and %s", model.HNSWSQ, model.HNSWPQ, model.HNSWFlat)
		}
		return nil
	}
	p.M, p.MaxLevel = cmp.Or(p.M, defaultM), cmp.Or(p.MaxLevel, defaultMaxLevel)
	p.EfConstruction = cmp.Or(p.EfConstruction, max(defaultEfConstruction, p.M))
	switch {
	case p.M < minM || p.M > maxM:
		return errclass.Usagef("m must be from %d to %d, not %d", minM, maxM, p.M)
	case p.EfConstruction < p.M || p.EfConstruction > maxEfConstruction:
		return errclass.Usagef("ef_construction must be from m, which is %d, to %d, not %d", p.M, maxEfConstruction, p.EfConstruction)
	}
	return indexkind.CheckCount("max_level", p.MaxLevel, maxLevel)
}

// nodeBytes returns the most memory that each entry of a partition takes: as a node
// while the graph is built, or as a record while the entries are sorted to match.
func (k kind) nodeBytes(p Params, space model.Space) int64 {
	record := idBytes + space.Dim
	if k.name == model.HNSWFlat {
		record = idBytes + space.VectorBytes()
	}
	return int64(max(model.GraphRowBytes(k.name, space)+hnsw.NodeBytes(p.M), record+8))
}

// nodesThatFit returns the largest partition whose graph a process can build.
func (k kind) nodesThatFit(p Params, space model.Space, process pool.Limits) int64 {
	room := process.Reservable() - int64(process.Resolve().Threads)*hnsw.ThreadBytes
	// The rows of all levels must be countable too.
	return min(max(room/k.nodeBytes(p, space), 1), math.MaxUint32/2)
}

// checkGraphFits refuses a partition of so many entries, if its graph is too large to build.
func (k kind) checkGraphFits(env indexkind.Env, entries int64) error {
	p := paramsOf(env.Spec)
	space, err := model.SpaceOf(env.Type, p.Metric)
	if err != nil || !k.hasGraphs() {
		return err
	}
	if most := k.nodesThatFit(p, space, env.Process); entries > most {
		return fmt.Errorf("a partition has %d vectors, and a memory budget of %s has room for the graph of %d: give it about %s, or use more partitions",
			entries, humanize.IBytes(uint64(env.Process.Resolve().Memory)), most,
			humanize.IBytes(uint64(1.1*float64(env.Process.Resolve().Memory)*float64(entries)/float64(most))))
	}
	return nil
}
