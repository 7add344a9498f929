package vector

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/vector/internal/hnsw"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

// graphPiece is the graphs of a merged range.
type graphPiece struct {
	Piece indexkind.Piece `json:"piece"`
	// Shapes leaves out the empty partitions.
	Shapes []graphShape `json:"shapes"`
}

type graphShape struct {
	Partition int    `json:"partition"`
	Entry     uint32 `json:"entry"`
	// Levels has the nodes on each.
	Levels []int64 `json:"levels"`
}

// metadata adds empty levels up to the most that there may be, as stock Lance has them.
func (s graphShape) metadata(params graphParams) graphMetadata {
	starts := make([]int64, params.MaxLevel+1)
	copy(starts[1:], s.Levels)
	for level := range params.MaxLevel {
		starts[level+1] += starts[level]
	}
	return graphMetadata{s.Entry, params, starts}
}

// graphWriter builds and writes each partition's graph, and then its entries in the order of the nodes.
type graphWriter struct {
	env     indexkind.Env
	coder   *model.Coder
	entries *entryWriter
	out     indexkind.FileWriter
	shapes  []graphShape
}

func (w *graphWriter) write(ctx context.Context, p partition) error {
	if p.entries == 0 {
		return nil
	}
	k, threads := kind{w.coder.Kind}, w.env.Process.Resolve().Threads
	if err := k.checkGraphFits(w.env, int64(p.entries)); err != nil { // this worker may be smaller than the one that divided
		return err
	}
	bytes := int64(p.entries) * k.nodeBytes(paramsOf(w.env.Spec), w.coder.Space)
	release, err := pool.Reserve(ctx, w.env.Process, bytes+min(bytes, int64(threads)*hnsw.ThreadBytes))
	if err != nil {
		return err
	}
	defer release()
	nodes, err := w.writeGraph(ctx, p, threads)
	if err != nil {
		return err
	}
	size := w.entries.recordBytes
	sorted := make([]byte, p.entries*size)
	if err := w.eachRecord(p, func(i int, record []byte) { copy(sorted[int(nodes[i])*size:], record) }); err != nil {
		return err
	}
	return w.entries.write(partition{p.number, p.entries, func(visit func([]byte) error) error { return visit(sorted) }})
}

func (w *graphWriter) eachRecord(p partition, visit func(i int, record []byte)) error {
	i := 0
	return p.records(func(records []byte) error {
		for record := range slices.Chunk(records, w.entries.recordBytes) {
			visit(i, record)
			i++
		}
		return nil
	})
}

// writeGraph returns the node of each entry. It uses every thread, since there may be only one partition.
func (w *graphWriter) writeGraph(ctx context.Context, p partition, threads int) (nodes []uint32, _ error) {
	points, params := w.coder.NewGraphPoints(p.number, p.entries), paramsOf(w.env.Spec)
	if err := w.eachRecord(p, func(i int, record []byte) { points.SetCode(i, record[idBytes:]) }); err != nil {
		return nil, err
	}
	g, nodes, err := hnsw.Build(ctx, points.Points, hnsw.Options{M: params.M, Candidates: params.EfConstruction, MaxLevels: params.MaxLevel, Threads: threads})
	if err != nil {
		return nil, err
	}
	shape := graphShape{Partition: p.number, Entry: g.Entry}
	for _, level := range g.Levels {
		if err := w.writeLevel(level, points, threads); err != nil {
			return nil, err
		}
		shape.Levels = append(shape.Levels, int64(level.Len()))
	}
	w.shapes = append(w.shapes, shape)
	return nodes, nil
}

func (w *graphWriter) writeLevel(level hnsw.Level, points *model.GraphPoints, threads int) error {
	var nodes, neighbours []uint32
	var distances []float32
	var ends []int32
	for i := 0; i < level.Len(); {
		nodes, neighbours, ends = nodes[:0], neighbours[:0], append(ends[:0], 0)
		for ; i < level.Len() && 8*len(neighbours) < batchBytes; i++ {
			nodes, neighbours = append(nodes, level.Node(i)), append(neighbours, level.At(i)...)
			ends = append(ends, int32(len(neighbours)))
		}
		distances = resize(distances, len(neighbours))
		kernel.Stretches(threads, len(nodes), 4*points.Dim, func(first, end int) {
			for j := first; j < end; j++ {
				points.Distances(nodes[j], neighbours[ends[j]:ends[j+1]], distances[ends[j]:])
			}
			points.AsStored(distances[ends[first]:ends[end]])
		})
		types := arrow.PrimitiveTypes
		err := w.out.WriteColumns(
			sortkey.Numbers(types.Uint32, nodes), listsOf(ends, sortkey.Numbers(types.Uint32, neighbours)), listsOf(ends, sortkey.Numbers(types.Float32, distances)),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// listsOf cuts items into lists, and releases them.
func listsOf(offsets []int32, items arrow.Array) arrow.Array {
	defer items.Release()
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))}
	data := array.NewData(arrow.ListOf(items.DataType()), len(offsets)-1, buffers, []arrow.ArrayData{items.Data()}, 0, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
