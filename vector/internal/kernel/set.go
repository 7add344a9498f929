package kernel

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

const (
	// A tile is tileRows rows, transposed: a line for each component. Each lane of
	// a register then follows one row, so the matrix product and the search for
	// its minima are one loop, with no work across lanes however short the rows.
	tileRows = 24
	// A group of centroids is packed as their biases, then a line for each component.
	groupSize = 4
	// blockSize is how many centroids can be numbered within a score.
	blockSize = 256
	// BatchRows fills tiles of either kind.
	BatchRows = 96
)

// scores is what one block of centroids gives for a tile.
type scores struct {
	best  [tileRows]int32
	norms [tileRows]float32
}

// Match is a row's nearest centroid, and its squared distance.
type Match struct {
	Index    int
	Distance float64
}

// Set is centroids, prepared for searching. It is safe for concurrent use.
type Set struct {
	centroids []float32
	penalties []float64
	frame     frame
	packed    []float32
	// rounded, if there is one, answers for most rows.
	rounded *rounded
	// distinct leaves out the centroids that repeat an earlier one, as most do if the rows repeat.
	distinct func() []int
}

// NewSet keeps its arguments. penalties is nil, or has a value that is not
// negative for each centroid, which is added to all its squared distances.
func NewSet(centroids []float32, dim int, penalties []float64, threads int) *Set {
	k := len(centroids) / dim
	if penalties == nil {
		penalties = make([]float64, k)
	}
	s := &Set{centroids: centroids, penalties: penalties, frame: frameOf(centroids, dim)}
	s.distinct = sync.OnceValue(s.findDistinct)
	groups := (k + groupSize - 1) / groupSize
	s.packed = make([]float32, groups*groupSize*(dim+1))
	Stretches(threads, groups, groupSize*dim, func(first, end int) { s.pack(first*groupSize, end*groupSize) })
	if roundingPays() {
		s.rounded = newRounded(centroids, penalties, s.frame.centre, threads)
	}
	return s
}

func (s *Set) pack(first, end int) {
	dim := len(s.frame.centre)
	for c := first; c < end; c++ {
		column := s.packed[c/groupSize*groupSize*(dim+1)+c%groupSize:]
		if c >= len(s.penalties) {
			column[0] = float32(math.Inf(1))
			continue
		}
		square := s.penalties[c] * float64(s.frame.scale) * float64(s.frame.scale)
		for i, v := range s.centroids[c*dim:][:dim] {
			v = s.frame.move(v, i)
			column[(i+1)*groupSize] = v
			square += float64(v) * float64(v)
		}
		column[0] = float32(min(square/2, 1e37))
	}
}

var buffers = sync.Pool{New: func() any { return new([]float32) }}

func borrow(n int) *[]float32 {
	buffer := buffers.Get().(*[]float32)
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return buffer
}

// Nearest fills out for as many rows, which start stride values apart. Distances
// are good to about three digits, except that one which is small beside the
// spread of the centroids has fewer, and a tiny one is only known to be tiny.
func (s *Set) Nearest(rows []float32, stride int, out []Match) { s.search(rows, stride, out, false) }

// NearestCarefully is Nearest without the exception.
func (s *Set) NearestCarefully(rows []float32, stride int, out []Match) {
	s.search(rows, stride, out, true)
}

func (s *Set) search(rows []float32, stride int, out []Match, careful bool) {
	if s.rounded == nil {
		s.searchFloats(rows, stride, out, careful)
		return
	}
	least := float64(leastRoughScore)
	if careful {
		least = leastCarefulScore
	}
	unsure := s.rounded.search(rows, stride, out, least, make([]int, 0, BatchRows))
	if len(unsure) == 0 {
		return
	}
	dim := len(s.frame.centre)
	gathered := borrow(tileRows * dim)
	defer buffers.Put(gathered)
	var matches [tileRows]Match
	for some := range slices.Chunk(unsure, tileRows) {
		for i, r := range some {
			copy((*gathered)[i*dim:], rows[r*stride:][:dim])
		}
		s.searchFloats(*gathered, dim, matches[:len(some)], careful)
		for i, r := range some {
			out[r] = matches[i]
		}
	}
}

func (s *Set) searchFloats(rows []float32, stride int, out []Match, careful bool) {
	dim := len(s.frame.centre)
	buffer := borrow(dim * tileRows)
	defer buffers.Put(buffer)
	tile := *buffer
	unscale := 2 / (float64(s.frame.scale) * float64(s.frame.scale))
	var found scores
	var blocks [tileRows]int
	for first := 0; first < len(out); first += tileRows {
		matches := out[first:min(first+tileRows, len(out))]
		pack(tile, rows[first*stride:], len(matches), stride, s.frame)
		s.searchTile(tile, &found, &blocks)
		for r := range matches {
			best, norm := found.best[r], found.norms[r]
			score := math.Float32frombits(uint32(max(best, 0)) &^ (blockSize - 1))
			matches[r] = Match{blocks[r] + int(best&(blockSize-1)), float64(score) * unscale}
			if careful && (score < norm/(1<<14) || score < 1e-30 || score > limit) {
				matches[r] = s.exact(rows[(first+r)*stride:][:dim])
			}
		}
	}
}

// searchTile leaves each row's best score, and the first centroid of its block.
func (s *Set) searchTile(tile []float32, found *scores, blocks *[tileRows]int) {
	for r := range found.best {
		found.best[r], blocks[r] = math.MaxInt32, 0
	}
	width := len(s.frame.centre) + 1
	nearest(tile, s.packed[:min(blockSize*width, len(s.packed))], found)
	for first := blockSize; first*width < len(s.packed); first += blockSize {
		before := found.best
		nearest(tile, s.packed[first*width:min((first+blockSize)*width, len(s.packed))], found)
		for r, best := range found.best {
			if best != before[r] {
				blocks[r] = first
			}
		}
	}
}

func (s *Set) exact(row []float32) Match {
	best := Match{Distance: math.Inf(1)}
	for _, c := range s.distinct() {
		if d := Distance(row, s.centroids[c*len(row):]) + s.penalties[c]; d < best.Distance {
			best = Match{c, d}
		}
	}
	return best
}

func (s *Set) findDistinct() []int {
	dim, order := len(s.frame.centre), make([]int, len(s.penalties))
	for c := range order {
		order[c] = c
	}
	compare := func(a, b int) int {
		return cmp.Or(cmp.Compare(s.penalties[a], s.penalties[b]), slices.Compare(s.centroids[a*dim:][:dim], s.centroids[b*dim:][:dim]))
	}
	slices.SortStableFunc(order, compare)
	order = slices.CompactFunc(order, func(a, b int) bool { return compare(a, b) == 0 })
	slices.Sort(order)
	return order
}
