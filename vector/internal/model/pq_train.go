package model

import (
	"cmp"
	"context"
	"math"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// train takes as many sub-vectors at a time as fit in memory, and trains
// them side by side.
func (productQuantizer) train(ctx context.Context, t Training, c *Coder) error {
	if c.Codebook.Rows > 0 {
		return nil
	}
	words, length := 1<<t.Bits, c.Space.Dim/c.SubVectors
	room := int(t.Memory / 3 / 4 / int64(length)) // in sub-vectors
	points := t.points(c.Space).Thin(max(min(quantizerRows, 4*rowsPerCentroid*words, room), words), t.Seed)
	atOnce := min(max(room/points.Count, 1), c.SubVectors)
	passes := (c.SubVectors + atOnce - 1) / atOnce
	atOnce = (c.SubVectors + passes - 1) / passes

	source := subVectorSource{coder: c, points: points, threads: t.Threads}
	columns, codebook := make([][]float32, atOnce), make([]float32, words*c.Space.Dim)
	for first := 0; first < c.SubVectors; first += atOnce {
		columns = columns[:min(atOnce, c.SubVectors-first)]
		if err := source.read(ctx, columns, first); err != nil {
			return err
		}
		kernel.Parallel(t.Threads, len(columns), func(i int) {
			trained, err := kmeans.TrainInMemory(ctx, columns[i], length, kmeans.Options{
				K: words, Geometry: kmeans.Roughly, Seed: t.Seed + uint64(first+i), Threads: (t.Threads + len(columns) - 1) / len(columns),
			})
			if err == nil {
				copy(codebook[(first+i)*words*length:], trained)
				progress.Advance(ctx, 1/float64(c.SubVectors))
			}
		})
	}
	c.Codebook = c.Space.shifts().matrix(codebook)
	return ctx.Err()
}

// subVectorSource cuts what PQ encodes of some points into sub-vectors.
type subVectorSource struct {
	coder   *Coder
	points  kmeans.Points
	threads int
	matches []kernel.Match
}

// read fills a column for each sub-vector from first on.
func (s *subVectorSource) read(ctx context.Context, columns [][]float32, first int) error {
	c, dim := s.coder, s.points.Dim
	length, assign := dim/c.SubVectors, s.matches == nil && c.residual()
	if assign {
		if _, err := c.Finder(ctx, s.threads); err != nil { // or one thread would make it while the others wait
			return err
		}
		s.matches = make([]kernel.Match, s.points.Count)
	}
	kernel.Parallel(s.threads, len(columns), func(i int) {
		if columns[i] == nil {
			columns[i] = make([]float32, s.points.Count*length)
		}
	})
	err := s.points.Each(s.threads, func(points []float32, start int) {
		n := len(points) / dim
		if assign && c.Assign(ctx, points, s.matches[start:start+n], 1) != nil {
			return
		}
		offsets := make([]float32, len(columns)*length)
		for r := range n {
			from := points[r*dim+first*length:][:len(offsets)]
			if c.residual() {
				subtractFinite(offsets, from, c.Centroid(s.matches[start+r].Index)[first*length:])
				from = offsets
			}
			for i, column := range columns {
				copy(column[(start+r)*length:][:length], from[i*length:])
			}
		}
	})
	return cmp.Or(err, ctx.Err())
}

// subtractFinite sets dst to a - b, or to the nearest finite values.
func subtractFinite(dst, a, b []float32) {
	if kernel.Subtract(dst, a, b); math.IsInf(kernel.Dot(dst, dst), 0) {
		for i, v := range dst {
			dst[i] = min(max(v, -math.MaxFloat32), math.MaxFloat32)
		}
	}
}
