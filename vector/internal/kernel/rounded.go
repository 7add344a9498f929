package kernel

import (
	"math"
	"slices"
	"sync"
)

const (
	// A word is two int16 components. A rounded tile is two halves, each with a line of
	// halfRows words for each word of a row. A group is packed as its biases, and then a
	// line for each word, negated.
	halfRows         = 16
	roundedTileRows  = 2 * halfRows
	roundedGroupSize = 8
	// roundedAlign must divide the dimension.
	roundedAlign = 8

	// longestCentroid leaves room for rows that are four times as long. No component
	// of a row within longestRow overflows an int16, nor any score an int32.
	longestCentroid, longestRow = 1 << 13, 32_000
	// A lower score than these has too few digits: the first for a codeword, and the
	// second for a distance that is good to three.
	leastRoughScore, leastCarefulScore = 1 << 13, 1 << 18
)

// rounded is centroids as int16s, of which amd64 multiplies twice as many as floats.
type rounded struct {
	frame  frame
	packed []int32
}

// newRounded returns nil if floats are the better choice.
func newRounded(centroids []float32, penalties []float64, centre []float32, threads int) *rounded {
	dim, k := len(centre), len(penalties)
	if dim%roundedAlign != 0 || k < roundedGroupSize {
		return nil
	}
	groups, squares := (k+roundedGroupSize-1)/roundedGroupSize, make([]float64, k)
	Stretches(threads, k, dim, func(first, end int) {
		for c := first; c < end; c++ {
			squares[c] = Distance(centre, centroids[c*dim:]) + penalties[c]
		}
	})
	scale := float32(longestCentroid / math.Sqrt(slices.Max(squares)))
	if !trusted(scale) {
		return nil
	}
	size := roundedGroupSize * (dim/2 + 1)
	s := &rounded{frame{centre, scale}, make([]int32, groups*size)}
	Stretches(threads, groups, roundedGroupSize*dim, func(first, end int) {
		for c := first * roundedGroupSize; c < end*roundedGroupSize; c++ {
			column := s.packed[c/roundedGroupSize*size+c%roundedGroupSize:]
			if c >= k {
				column[0] = math.MaxInt32
				continue
			}
			square := int32(penalties[c] * float64(scale) * float64(scale))
			for i := 0; i < dim; i += 2 {
				low, high := s.frame.round(centroids[c*dim+i], i), s.frame.round(centroids[c*dim+i+1], i+1)
				column[(i/2+1)*roundedGroupSize], square = word(-low, -high), square+low*low+high*high
			}
			column[0] = square / 2
		}
	})
	return s
}

func word(low, high int32) int32 { return high<<16 | low&0xffff }

// roundedScores is what the centroids give for a tile.
type roundedScores struct {
	best    [roundedTileRows]int32
	squares [roundedTileRows]float32
	blocks  [roundedTileRows]int
}

var roundedTiles = sync.Pool{New: func() any { return new([]int32) }}

// search fills out, and appends to unsure the rows that are too long for int16s or
// score below least. What it does with a row depends on no other row.
func (s *rounded) search(rows []float32, stride int, out []Match, least float64, unsure []int) []int {
	words := len(s.frame.centre) / 2
	buffer := roundedTiles.Get().(*[]int32)
	defer roundedTiles.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], words*roundedTileRows)[:words*roundedTileRows]
	tile, unscale := *buffer, 2/(float64(s.frame.scale)*float64(s.frame.scale))
	var found roundedScores
	for first := 0; first < len(out); first += roundedTileRows {
		matches := out[first:min(first+roundedTileRows, len(out))]
		packRounded(tile, rows[first*stride:], len(matches), stride, s.frame, &found.squares)
		s.searchTile(tile, &found)
		for r := range min(len(matches), roundedTileRows) {
			best, square := found.best[r], found.squares[r]
			score := float64(best&^(blockSize-1)+blockSize/2) + float64(square)/2
			matches[r] = Match{found.blocks[r] + int(best&(blockSize-1)), score * unscale}
			if score < least || square > longestRow*longestRow {
				unsure = append(unsure, first+r)
			}
		}
	}
	return unsure
}

var noScores = [roundedTileRows]int32(slices.Repeat([]int32{math.MaxInt32}, roundedTileRows))

func (s *rounded) searchTile(tile []int32, found *roundedScores) {
	width := len(s.frame.centre)/2 + 1
	found.best = noScores
	nearestRounded(tile, s.packed[:min(blockSize*width, len(s.packed))], &found.best)
	if len(s.packed) <= blockSize*width {
		return
	}
	clear(found.blocks[:])
	for first := blockSize; first*width < len(s.packed); first += blockSize {
		before := found.best
		nearestRounded(tile, s.packed[first*width:min((first+blockSize)*width, len(s.packed))], &found.best)
		for r, best := range found.best {
			if best != before[r] {
				found.blocks[r] = first
			}
		}
	}
}

// packRoundedPlain rounds n rows in the frame, and stores each down a column of the
// tile. If a row's square is large, its words mean nothing.
func packRoundedPlain(tile []int32, rows []float32, n, stride int, f frame, squares *[roundedTileRows]float32) {
	for r := range n {
		column, square := tile[r/halfRows*len(tile)/2+r%halfRows:], 0.0
		for i := 0; i < len(f.centre); i += 2 {
			low, high := f.round(rows[r*stride+i], i), f.round(rows[r*stride+i+1], i+1)
			column[i/2*halfRows], square = word(low, high), square+float64(low)*float64(low)+float64(high)*float64(high)
		}
		squares[r] = float32(square)
	}
}

// nearestRoundedPlain is as [nearestPlain], but a score lacks half of the row's own square.
func nearestRoundedPlain(tile, packed []int32, best *[roundedTileRows]int32) {
	words := len(tile) / roundedTileRows
	for c := range len(packed) / (words + 1) {
		centroid := packed[c/roundedGroupSize*roundedGroupSize*(words+1)+c%roundedGroupSize:]
		for r := range best {
			row, score := tile[r/halfRows*len(tile)/2+r%halfRows:], centroid[0]
			for i := range words {
				a, b := row[i*halfRows], centroid[(i+1)*roundedGroupSize]
				score += int32(int16(a))*int32(int16(b)) + (a>>16)*(b>>16)
			}
			best[r] = min(best[r], score&^(blockSize-1)|int32(c))
		}
	}
}
