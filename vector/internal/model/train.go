package model

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

const (
	// rowsPerCentroid is stock Lance's. Past maxFullSample rows it falls, to no
	// less than minRowsPerCentroid.
	rowsPerCentroid    = 256
	minRowsPerCentroid = 64
	maxFullSample      = 1 << 18
	// quantizerRows is the sample for a codebook, or for SQ's bounds.
	quantizerRows = 1 << 16
)

func partitionRows(partitions int) int {
	return max(min(rowsPerCentroid*partitions, maxFullSample), minRowsPerCentroid*partitions)
}

// SampleRows returns how many vectors training can use.
func SampleRows(kind string, partitions int) int {
	if !QuantizerOf(kind).Traits().Learns {
		return partitionRows(partitions)
	}
	return max(partitionRows(partitions), quantizerRows)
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
	needsCentroids, needsCodebook := m.Centroids.Rows == 0, m.Quantizer().Traits().HasCodebook && m.Codebook.Rows == 0
	if needsCentroids && needsCodebook {
		ctx = progress.Part(ctx, 0.5) // for each
	}
	if needsCentroids {
		if err := t.trainCentroids(ctx, m); err != nil {
			return err
		}
	}
	// The quantizer works with the centroids as they are stored, rounding and all.
	coder, err := NewCoder(m, t.Space)
	if err != nil {
		return err
	}
	return m.Quantizer().train(ctx, t, coder)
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
