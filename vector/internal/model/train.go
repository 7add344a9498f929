package model

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

const (
	// rowsPerCentroid is stock Lance's. Past maxFullSample rows it falls, to no
	// less than minRowsPerCentroid.
	rowsPerCentroid    = 256
	minRowsPerCentroid = 64
	maxFullSample      = 1 << 18
	// quantiserRows is the sample for a codebook, or for SQ's bounds.
	quantiserRows = 1 << 16
)

func partitionRows(partitions int) int {
	return max(min(rowsPerCentroid*partitions, maxFullSample), minRowsPerCentroid*partitions)
}

// SampleRows returns how many vectors training can use.
func SampleRows(kind string, partitions int) int {
	if kind == Flat {
		return partitionRows(partitions)
	}
	return max(partitionRows(partitions), quantiserRows)
}

// Sample is vectors that can all be indexed.
type Sample struct {
	Count int
	// Read calls visit with stretches of whole vectors, in one order every time.
	Read func(visit func(vectors []byte)) error
}

// Training says how to complete a model.
type Training struct {
	Space            Space
	Sample           Sample
	Partitions, Bits int
	Seed             uint64
	Threads          int
	Memory           int64
}

// Complete trains what m lacks. The sample needs a row for each centroid and
// codeword that is to be trained.
func (t Training) Complete(ctx context.Context, m *Model) error {
	needsCentroids, needsCodebook := m.Centroids.Rows == 0, m.Kind == PQ && m.Codebook.Rows == 0
	if needsCentroids && needsCodebook {
		ctx = progress.Part(ctx, 0.5) // for each
	}
	if needsCentroids {
		if err := t.trainCentroids(ctx, m); err != nil {
			return err
		}
	}
	// The quantiser works with the centroids as they are stored, rounding and all.
	coder, err := NewCoder(m, t.Space)
	switch {
	case err != nil:
		return err
	case m.Kind == SQ:
		return t.findBounds(coder)
	case needsCodebook:
		return t.trainCodebook(ctx, coder)
	}
	return nil
}

func (t Training) points(space Space) kmeans.Points {
	var points []float32
	return kmeans.Points{Count: t.Sample.Count, Dim: space.Dim, Read: func(visit func([]float32)) error {
		return t.Sample.Read(func(vectors []byte) {
			size := space.VectorBytes()
			points = slices.Grow(points[:0], len(vectors)/size*space.Dim)[:len(vectors)/size*space.Dim]
			for r := range len(vectors) / size {
				space.Load(points[r*space.Dim:][:space.Dim], vectors[r*size:][:size])
			}
			visit(points)
		})
	}}
}

func (t Training) trainCentroids(ctx context.Context, m *Model) error {
	space := t.Space
	if space.Element == Float64 {
		first := Matrix{Element: Float64, Cols: space.Dim}
		err := t.Sample.Read(func(vectors []byte) {
			first.Data = append(first.Data, vectors[:min(len(vectors), 15*space.VectorBytes()-len(first.Data))]...)
		})
		if err != nil {
			return err
		}
		first.Rows = len(first.Data) / space.VectorBytes()
		space = space.around(first)
	}
	centroids, err := kmeans.Train(ctx, t.points(space).Thin(partitionRows(t.Partitions), t.Seed), kmeans.Options{
		K: t.Partitions, Geometry: space.geometry(), Seed: t.Seed, Threads: t.Threads, Memory: t.Memory / 2,
	})
	m.Centroids = space.matrix(centroids)
	return err
}

func (t Training) findBounds(c *Coder) error {
	c.Low, c.High = math.Inf(1), math.Inf(-1)
	return t.points(c.Space).Thin(quantiserRows, t.Seed).Read(func(points []float32) {
		for point := range slices.Chunk(points, c.Space.Dim) {
			for i, v := range point {
				if value := float64(v) + c.Space.offset(i); value < c.Low || value > c.High {
					c.Low, c.High = min(c.Low, value), max(c.High, value)
				}
			}
		}
	})
}

// trainCodebook takes as many sub-vectors at a time as fit in memory, and trains
// them side by side.
func (t Training) trainCodebook(ctx context.Context, c *Coder) error {
	words, length := 1<<t.Bits, c.Space.Dim/c.SubVectors
	room := int(t.Memory / 3 / 4 / int64(length)) // in sub-vectors
	points := t.points(c.Space).Thin(max(min(quantiserRows, 4*rowsPerCentroid*words, room), words), t.Seed)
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
		kmeans.Parallel(t.Threads, len(columns), func(i int) {
			trained, err := kmeans.TrainInMemory(ctx, columns[i], length, kmeans.Options{
				K: words, Geometry: kmeans.Roughly, Seed: t.Seed + uint64(first+i), Threads: max(t.Threads/len(columns), 1),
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
	c, dim, done := s.coder, s.points.Dim, 0
	length, assign := dim/c.SubVectors, s.matches == nil && c.residual()
	if assign {
		s.matches = make([]kernel.Match, s.points.Count)
	}
	for i := range columns {
		if columns[i] == nil {
			columns[i] = make([]float32, s.points.Count*length)
		}
	}
	err := s.points.Read(func(points []float32) {
		n := len(points) / dim
		if assign && c.Assign(ctx, points, s.matches[done:done+n], s.threads) != nil {
			return
		}
		kmeans.Parallel(s.threads, len(columns), func(i int) {
			at := (first + i) * length
			for r := range n {
				to, from := columns[i][(done+r)*length:][:length], points[r*dim+at:]
				if !c.residual() {
					copy(to, from)
					continue
				}
				for j, v := range c.Centroid(s.matches[done+r].Index)[at:][:length] {
					to[j] = narrow(float64(from[j]) - float64(v))
				}
			}
		})
		done += n
	})
	return cmp.Or(err, ctx.Err())
}
