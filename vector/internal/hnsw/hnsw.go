// Package hnsw builds and searches the graph of one partition.
//
// The graph has the shape of HNSW's, but no node is inserted by a search, which
// would wait on random reads. After PiPNN (arXiv 2602.21247), each level comes from
// dense blocks of distances:
//
//  1. The rows are clustered into small leaves, and sorted by leaf.
//  2. Each row is compared with all members of the leaves around it. The best few
//     of each leaf are its candidates, which so lie in many directions.
//  3. The candidates are pruned, and then again with the edges that point back.
//  4. A few long edges come down from the level above.
//
// The result depends on the rows and the options, and not on the number of threads.
package hnsw

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// Options shape a graph.
type Options struct {
	// M is how many edges a node chooses. It may have twice as many, with those that point back.
	M int
	// Candidates is about how many it chooses from.
	Candidates int
	MaxLevels  int
	Threads    int
}

// Graph has a node for each row.
type Graph struct {
	Entry uint32
	// Levels starts with the one that has every node. None is empty.
	Levels []Level
}

// Level is some nodes, with their edges.
type Level struct {
	// Nodes ascends. It is nil on the lowest level, where list i is that of node i.
	Nodes []uint32
	Lists
}

// Node returns the node whose edges are list i.
func (l Level) Node(i int) uint32 {
	if l.Nodes == nil {
		return uint32(i)
	}
	return l.Nodes[i]
}

// neighbours is empty for a node that is not on the level.
func (l Level) neighbours(node uint32) []uint32 {
	if l.Nodes == nil {
		return l.At(int(node))
	}
	if i, ok := slices.BinarySearch(l.Nodes, node); ok {
		return l.At(i)
	}
	return nil
}

// NodeBytes returns the most memory that a build takes for each node, beside its row.
func NodeBytes(m int) int { return 4*(4*m+spareEdges+3) + 48 }

// ThreadBytes is the most memory that each thread of a build takes besides.
const ThreadBytes = visitsAtOnce * (8 + 4*kernel.Kept)

type builder struct {
	Options
	ctx context.Context
}

// Build sorts the points so that near ones lie together, which also speeds up
// searches. The point that was number i becomes nodes[i]. There must be a point.
// It fails only if ctx ends.
func Build(ctx context.Context, points Points, o Options) (g Graph, nodes []uint32, _ error) {
	b := builder{o, ctx}
	order, originals := distinctFirst(points)
	distinct := points.prefix(len(order) - len(originals))
	g.Levels, _ = b.levels(distinct, points.Len(), o.MaxLevels, order, originals)
	if err := ctx.Err(); err != nil {
		return g, nil, err
	}
	g.Entry = g.Levels[len(g.Levels)-1].Node(0)
	connect(g, distinct)
	attachCopies(g.Levels[0].Lists, originals)
	return g, invert(order), nil
}

// levels sorts the points, and builds up to most levels on them. The lowest has room
// for the given number of nodes. It keeps labels in the order of the points, and
// the ids in refs pointing to the same ones.
func (b builder) levels(points Points, room, most int, labels, refs []uint32) (levels []Level, ok bool) {
	leaves, order := b.cluster(points)
	if b.ctx.Err() != nil {
		return nil, false
	}
	permute(labels, order)
	position := invert(order)
	for i, ref := range refs {
		refs[i] = position[ref]
	}

	var above Level
	if promoted := b.promote(points.Len()); most > 1 && len(promoted) > 0 {
		if levels, ok = b.levels(points.take(promoted), len(promoted), most-1, promoted, nil); !ok {
			return nil, false
		}
		for i, level := range levels {
			levels[i] = level.renamed(promoted)
		}
		above = levels[0]
	}
	lowest := b.link(points, b.choose(points, leaves), above, room, most == b.MaxLevels)
	return slices.Insert(levels, 0, Level{Lists: lowest}), b.ctx.Err() == nil
}

// promote draws one node of every M for the next level. As they are sorted by leaf,
// no region is left out.
func (b builder) promote(n int) []uint32 {
	random, promoted := rand.New(rand.NewPCG(uint64(n), 1)), make([]uint32, n/b.M)
	for i := range promoted {
		promoted[i] = uint32(kmeans.Stratified(random, int64(i), int64(len(promoted)), int64(n)))
	}
	return promoted
}

// renamed gives node i the name names[i].
func (l Level) renamed(names []uint32) Level {
	order := identity(l.Len())
	slices.SortFunc(order, func(a, b uint32) int { return int(names[l.Node(int(a))]) - int(names[l.Node(int(b))]) })
	out := Level{make([]uint32, len(order)), newLists(len(order), l.width-1)}
	for i, old := range order {
		out.Nodes[i] = names[l.Node(int(old))]
		for _, node := range l.At(int(old)) {
			out.add(i, names[node])
		}
	}
	return out
}

// each calls work with stretches of at most size of the numbers below n, side by
// side. newWork is called once for each thread.
func (b builder) each(n, size int, newWork func() func(first, end int)) {
	size = max(min(size, n/(2*b.Threads)), 4*kernel.TileLanes)
	idle := make(chan func(first, end int), b.Threads)
	kernel.Parallel(b.Threads, (n+size-1)/size, func(i int) {
		if b.ctx.Err() != nil {
			return
		}
		var work func(first, end int)
		select {
		case work = <-idle:
		default:
			work = newWork()
		}
		work(i*size, min((i+1)*size, n))
		idle <- work
	})
}
