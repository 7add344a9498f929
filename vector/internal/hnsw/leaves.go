package hnsw

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// leaves are stretches of the sorted points.
type leaves struct {
	centres Points
	// spans has the rows of each centre. They are in random order.
	spans []span
	// sorted is the same spans in the order of their rows.
	sorted []span
}

type span struct{ first, end uint32 }

func (l leaves) homeOf(row uint32) span {
	return l.sorted[sort.Search(len(l.sorted), func(i int) bool { return row < l.sorted[i].end })]
}

// leafRows grows with the root of n, so that finding the leaves to visit costs about
// as much as visiting them.
func leafRows(n int) int {
	return min(max(int(math.Sqrt(float64(n))/4), kernel.Kept), kernel.MaxMembers/2)
}

// cluster sorts the points by leaf, and returns the number that each had before.
func (b builder) cluster(points Points) (l leaves, order []uint32) {
	n, size := points.Len(), leafRows(points.Len())
	random := rand.New(rand.NewPCG(uint64(n), 0))
	seeds := make([]uint32, (n+size-1)/size)
	for i := range seeds {
		seeds[i] = uint32(kmeans.Stratified(random, int64(i), int64(len(seeds)), int64(n)))
	}
	order, l.spans = b.assign(points, points.take(seeds), 2*size)
	l.sorted = slices.Clone(l.spans)
	random.Shuffle(len(l.spans), func(i, j int) { l.spans[i], l.spans[j] = l.spans[j], l.spans[i] })
	l.centres = b.means(points, order, l.spans)
	points.permute(order)
	return l, order
}

// assign sorts the rows by their nearest centre. It cuts a centre's rows into
// even spans of at most the given number.
func (b builder) assign(points, centres Points, most int) (sorted []uint32, spans []span) {
	ids, homes := identity(points.Len()), make([]uint32, points.Len())
	b.each(len(ids), 1024, func() func(first, end int) {
		var tile kernel.Tile
		return func(first, end int) {
			for ; first < end; first += kernel.TileLanes {
				some := ids[first:min(first+kernel.TileLanes, end)]
				tile.Load(points.Rows, some, points.Squares)
				nearestCentres(&tile, centres.Rows, homes[first:][:len(some)])
			}
		}
	})
	sorted, starts := groupBy(homes, centres.Len(), nil)
	for c := range centres.Len() {
		rows := int(starts[c+1] - starts[c])
		for i, parts := 0, (rows+most-1)/most; i < parts; i++ {
			spans = append(spans, span{starts[c] + uint32(i*rows/parts), starts[c] + uint32((i+1)*rows/parts)})
		}
	}
	return sorted, slices.Clip(spans)
}

func nearestCentres(tile *kernel.Tile, centres *kernel.Rows, homes []uint32) {
	var least [kernel.TileLanes]float32
	for first := 0; first < centres.Len(); first += kernel.MaxMembers {
		tile.Compare(centres, first, min(first+kernel.MaxMembers, centres.Len()), centres.Squares)
		for lane := range homes {
			if member, score := tile.Best(lane, 0); first == 0 || score < least[lane] {
				homes[lane], least[lane] = uint32(first)+member, score
			}
		}
	}
}

func (b builder) means(points Points, ids []uint32, spans []span) Points {
	centres := points.like(len(spans))
	b.each(len(spans), 1, func() func(first, end int) {
		sums := make([]float32, points.Dim)
		return func(first, end int) {
			for c := first; c < end; c++ {
				centres.setMean(c, points, ids[spans[c].first:spans[c].end], sums)
			}
		}
	})
	return centres
}
