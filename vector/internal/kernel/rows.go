package kernel

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	// TileLanes is how many rows a [Tile] holds.
	TileLanes = 32
	// Kept is how many nearest members each lane of a tile gets.
	Kept = 4
	// MaxMembers is how many members can be numbered within a score.
	MaxMembers = 1 << 10

	// Rows are padded with zeros to a multiple of rowAlign words, and followed by
	// spareRows, so that no kernel has a tail to handle.
	rowAlign  = 16
	spareRows = 8
)

// Rows is vectors that are compared with each other. A word of a row is a float32
// or four int8s, which go through the same steps.
type Rows struct {
	// Dim is the components of a row.
	Dim    int
	floats bool
	width  int
	words  []uint32
	// sums are those of each row's int8s. VNNI needs them, since it takes one factor as unsigned.
	sums []int32
	// Squares are the rows' squared lengths.
	Squares []float32
}

// RowBytes returns the memory that each of some [Rows] takes.
func RowBytes(dim int, floats bool) int { return 4*widthOf(dim, floats) + 8 }

func widthOf(dim int, floats bool) int {
	if !floats {
		dim = (dim + 3) / 4
	}
	return (dim + rowAlign - 1) / rowAlign * rowAlign
}

// NewRows returns n rows of zeros.
func NewRows(n, dim int, floats bool) *Rows {
	width := widthOf(dim, floats)
	return &Rows{
		Dim: dim, floats: floats, width: width,
		words: make([]uint32, (n+spareRows)*width), sums: make([]int32, n, n+spareRows), Squares: make([]float32, n),
	}
}

// Like returns n rows of zeros, of the same type.
func (r *Rows) Like(n int) *Rows { return NewRows(n, r.Dim, r.floats) }

// Len returns the number of rows.
func (r *Rows) Len() int { return len(r.Squares) }

// Prefix returns the first n rows, without copying.
func (r *Rows) Prefix(n int) *Rows {
	prefix := *r
	prefix.sums, prefix.Squares = r.sums[:n], r.Squares[:n]
	return &prefix
}

func (r *Rows) row(i int) []uint32 { return r.words[i*r.width:][:r.width] }

// Bytes returns a row as it is stored.
func (r *Rows) Bytes(i int) []byte { return arrow.GetBytes(r.row(i)) }

func (r *Rows) float32s(i int) []float32 { return arrow.GetData[float32](r.Bytes(i)) }
func (r *Rows) int8s(i int) []int8       { return arrow.GetData[int8](r.Bytes(i)) }

// Set stores a row. For rows of int8, the values are rounded and clamped.
func (r *Rows) Set(i int, values []float32) {
	if r.floats {
		row := r.float32s(i)
		for d, v := range values {
			row[d] = min(max(v, -limit), limit)
		}
		r.Squares[i] = dot(row, row)
		return
	}
	row := r.int8s(i)
	for d, v := range values {
		row[d] = int8(int32(min(max(v, math.MinInt8), math.MaxInt8)+128.5) - 128)
	}
	r.measure(i)
}

// SetLevels stores a row of int8s, given as bytes that are 128 more.
func (r *Rows) SetLevels(i int, levels []byte) {
	row := r.int8s(i)[:len(levels)]
	for d, level := range levels {
		row[d] = int8(level ^ 0x80)
	}
	r.measure(i)
}

func (r *Rows) measure(i int) {
	var sum int32
	var square int64
	for _, v := range r.int8s(i) {
		sum, square = sum+int32(v), square+int64(v)*int64(v)
	}
	r.sums[i], r.Squares[i] = sum, float32(square)
}

// AddTo adds a row to sums.
func (r *Rows) AddTo(sums []float32, i int) {
	if r.floats {
		for d, v := range r.float32s(i)[:len(sums)] {
			sums[d] += v
		}
		return
	}
	for d, v := range r.int8s(i)[:len(sums)] {
		sums[d] += float32(v)
	}
}

// Copy sets row i to row j of others, which are of the same type.
func (r *Rows) Copy(i int, others *Rows, j int) {
	copy(r.row(i), others.row(j))
	r.sums[i], r.Squares[i] = others.sums[j], others.Squares[j]
}

// Dots sets out to the dot products of one row with others.
func (r *Rows) Dots(from uint32, to []uint32, out []float32) {
	if len(to) == 0 {
		return
	}
	if !r.floats {
		byteDots(r, from, to, out[:len(to)])
		return
	}
	row := r.float32s(int(from))
	for i, id := range to {
		out[i] = dot(row, r.float32s(int(id)))
	}
}

// Distances is Dots for squared distances.
func (r *Rows) Distances(from uint32, to []uint32, out []float32) {
	out = out[:len(to)]
	if r.floats {
		row := r.float32s(int(from))
		for i, id := range to {
			out[i] = distance(row, r.float32s(int(id)))
		}
		return
	}
	r.Dots(from, to, out)
	own := r.Squares[from]
	for i, id := range to {
		out[i] = own + r.Squares[id] - 2*out[i]
	}
}

// Tile is up to [TileLanes] rows, transposed: a line for each word. Each lane of a
// register then follows one row, and keeps its own nearest members.
type Tile struct {
	words []uint32
	own   [TileLanes]float32
	best  [Kept][TileLanes]float32
}

// Load takes some rows, at least one. Their biases are added to their scores.
func (t *Tile) Load(r *Rows, ids []uint32, biases []float32) {
	var all [TileLanes]uint32
	for lane, id := range ids {
		all[lane], t.own[lane] = id, biases[id]
	}
	t.words = slices.Grow(t.words[:0], r.width*TileLanes)[:r.width*TileLanes]
	gather(t.words, r, &all)
}

// Compare finds each lane's best members among the rows from first to end, of which
// there are from 1 to [MaxMembers]. A score is the two biases less twice the dot
// product: the squared distance, if the biases are the squared lengths.
func (t *Tile) Compare(members *Rows, first, end int, biases []float32) {
	bestMembers(t, members, first, biases[first:end])
}

// Best returns a lane's member of some rank, counted from the first that was
// compared, with its score to about four digits. There must be so many members.
func (t *Tile) Best(lane, rank int) (member uint32, score float32) {
	score = t.best[rank][lane]
	return math.Float32bits(score) & (MaxMembers - 1), score
}
