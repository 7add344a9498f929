package kmeans

import (
	"math"
	"math/rand/v2"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

const (
	// The seeds are picked from a pool of this many rows for each, if it is no
	// larger than maxPoolValues. Else they are plain random rows.
	poolPerSeed   = 8
	maxPoolValues = 4 << 20
	// maxSpreadSeeds bounds k-means++, whose cost is quadratic.
	maxSpreadSeeds = 1024
)

// seeds picks the first centroids by k-means++: each row's chance is in
// proportion to its squared distance from those picked before. Codewords
// are plain random rows, since recall gains from having most where the rows are dense.
func seeds(points Points, o Options) ([]float32, error) {
	dim, size := points.Dim, min(poolPerSeed*o.K, maxPoolValues/points.Dim)
	if o.Geometry == Roughly || o.K > maxSpreadSeeds || size < o.K {
		size = o.K
	}
	pool, err := points.Thin(size, o.Seed).load(o.Threads)
	if err != nil {
		return nil, err
	}
	for at := 0; o.Geometry == Aligned && at < len(pool); at += dim {
		kernel.Normalize(pool[at:], pool[at:at+dim])
	}
	if len(pool) == o.K*dim {
		return pool, nil
	}
	random := rand.New(rand.NewPCG(o.Seed, 0))
	gaps := make([]float64, len(pool)/dim)
	for i := range gaps {
		gaps[i] = math.Inf(1)
	}
	picked := make([]float32, 0, o.K*dim)
	for next := random.IntN(len(gaps)); len(picked) < cap(picked); {
		seed, total := pool[next*dim:][:dim], 0.0
		picked = append(picked, seed...)
		// Reading a value takes a fraction of the time that Stretches expects.
		kernel.Stretches(o.Threads, len(gaps), dim/4, func(first, end int) {
			for i := first; i < end; i++ {
				if gaps[i] > 0 {
					gaps[i] = min(gaps[i], kernel.Distance(seed, pool[i*dim:]))
				}
			}
		})
		for _, gap := range gaps {
			total += gap
		}
		next = weighted(gaps, random.Float64()*total)
	}
	return picked, nil
}

// weighted returns the place where the running sum of weights passes a point.
func weighted(weights []float64, point float64) int {
	for i, weight := range weights {
		if point -= weight; point < 0 {
			return i
		}
	}
	return len(weights) - 1
}
