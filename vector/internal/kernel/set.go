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
	// distinct leaves out the centroids that repeat an earlier one, as most do if the rows repeat.
	distinct func() []int
}

// NewSet keeps its arguments. penalties is nil, or has a value that is not
// negative for each centroid, which is added to all its squared distances.
func NewSet(centroids []float32, dim int, penalties []float64) *Set {
	k := len(centroids) / dim
	if penalties == nil {
		penalties = make([]float64, k)
	}
	s := &Set{centroids: centroids, penalties: penalties, frame: frameOf(centroids, dim)}
	s.distinct = sync.OnceValue(s.findDistinct)
	padded := (k + groupSize - 1) / groupSize * groupSize
	s.packed = make([]float32, padded*(dim+1))
	for c := range padded {
		column := s.packed[c/groupSize*groupSize*(dim+1)+c%groupSize:]
		if c >= k {
			column[0] = float32(math.Inf(1))
			continue
		}
		square := penalties[c] * float64(s.frame.scale) * float64(s.frame.scale)
		for i, v := range centroids[c*dim:][:dim] {
			v = s.frame.move(v, i)
			column[(i+1)*groupSize] = v
			square += float64(v) * float64(v)
		}
		column[0] = float32(min(square/2, 1e37))
	}
	return s
}

var tiles = sync.Pool{New: func() any { return new([]float32) }}

// Nearest fills out for as many rows, which start stride values apart. Distances
// are good to about four digits, except that one which is tiny beside the row's
// distance from the other centroids is only known to be tiny.
func (s *Set) Nearest(rows []float32, stride int, out []Match) { s.search(rows, stride, out, false) }

// NearestCarefully is Nearest without the exception.
func (s *Set) NearestCarefully(rows []float32, stride int, out []Match) {
	s.search(rows, stride, out, true)
}

func (s *Set) search(rows []float32, stride int, out []Match, careful bool) {
	dim := len(s.frame.centre)
	buffer := tiles.Get().(*[]float32)
	defer tiles.Put(buffer)
	if len(*buffer) < dim*tileRows {
		*buffer = make([]float32, dim*tileRows)
	}
	tile := (*buffer)[:dim*tileRows]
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
