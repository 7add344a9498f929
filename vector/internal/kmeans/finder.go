package kmeans

import (
	"context"
	"slices"
	"sync"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// Geometry says what makes a centroid a row's own.
type Geometry int

const (
	// Nearest is the least distance.
	Nearest Geometry = iota
	// Roughly is Nearest, except among centroids that all but equal the row. It
	// suits codewords, where that is common and does no harm.
	Roughly
	// Aligned is the largest dot product. Distances are from the row at unit
	// length, and training keeps the centroids at unit length.
	Aligned
)

// maxExact is the most centroids that are all compared with every row.
const maxExact = 4096

// Finder gives rows their centroids. It is safe for concurrent use.
type Finder struct {
	dim      int
	geometry Geometry
	search   func(rows []float32, stride int, out []kernel.Match)
	// Batch is how many rows it takes at once to run at full speed.
	Batch int
}

// NewFinder keeps the centroids. It fails only if ctx ends.
func NewFinder(ctx context.Context, centroids []float32, dim int, geometry Geometry, threads int) (*Finder, error) {
	f := &Finder{dim: dim, geometry: geometry, Batch: kernel.BatchRows * min(max(512/dim, 1), 4)}
	var penalties []float64
	if geometry == Aligned {
		penalties = lengthPenalties(centroids, dim)
	}
	switch {
	case len(centroids) > maxExact*dim:
		t, err := newTree(ctx, centroids, dim, penalties, threads)
		if err != nil {
			return nil, err
		}
		f.search, f.Batch = t.nearest, min(max(1<<20/dim, 1), 8192)
	case geometry == Roughly:
		f.search = kernel.NewSet(centroids, dim, nil, threads).Nearest
	default:
		f.search = kernel.NewSet(centroids, dim, penalties, threads).NearestCarefully
	}
	return f, nil
}

// lengthPenalties makes all centroids count as equally long, so that the nearest
// has the largest dot product.
func lengthPenalties(centroids []float32, dim int) (penalties []float64) {
	for c := range slices.Chunk(centroids, dim) {
		penalties = append(penalties, kernel.Dot(c, c))
	}
	longest := slices.Max(penalties)
	for i := range penalties {
		penalties[i] = longest - penalties[i]
	}
	return penalties
}

// Find fills out for as many rows. It fails only if ctx ends.
func (f *Finder) Find(ctx context.Context, rows []float32, out []kernel.Match, threads int) error {
	kernel.Parallel(threads, (len(out)+f.Batch-1)/f.Batch, func(i int) {
		if ctx.Err() != nil {
			return
		}
		matches := out[i*f.Batch : min((i+1)*f.Batch, len(out))]
		batch := rows[i*f.Batch*f.dim:][:len(matches)*f.dim]
		if f.geometry == Aligned {
			unit := borrow(len(batch))
			defer buffers.Put(unit)
			for at := 0; at < len(batch); at += f.dim {
				kernel.Normalize((*unit)[at:], batch[at:at+f.dim])
			}
			batch = *unit
		}
		f.search(batch, f.dim, matches)
	})
	return ctx.Err()
}

var buffers = sync.Pool{New: func() any { return new([]float32) }}

func borrow(n int) *[]float32 {
	buffer := buffers.Get().(*[]float32)
	*buffer = slices.Grow((*buffer)[:0], n)[:n]
	return buffer
}
