package model

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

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
	// Read fills vectors with those from the first on. It is safe for concurrent use.
	Read func(vectors []byte, first int) error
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
	return kmeans.Points{Count: t.Sample.Count, Dim: space.Dim, Read: func(points []float32, first int) error {
		size, n := space.VectorBytes(), len(points)/space.Dim
		vectors := arrow.GetBytes(points) // float32s are loaded in place
		if space.Element != Float32 {
			vectors = make([]byte, n*size)
		}
		if err := t.Sample.Read(vectors, first); err != nil {
			return err
		}
		for r := range n {
			space.Load(points[r*space.Dim:][:space.Dim], vectors[r*size:][:size])
		}
		return nil
	}}
}

func (t Training) trainCentroids(ctx context.Context, m *Model) error {
	space := t.Space
	if space.Element == Float64 {
		first := newMatrix(Float64, min(t.Sample.Count, 15), space.Dim)
		if err := t.Sample.Read(first.Data, 0); err != nil {
			return err
		}
		space = space.around(first)
	}
	centroids, err := kmeans.Train(ctx, t.points(space).Thin(partitionRows(t.Partitions), t.Seed), kmeans.Options{
		K: t.Partitions, Geometry: space.geometry(), Seed: t.Seed, Threads: t.Threads, Memory: t.Memory / 2,
	})
	m.Centroids = space.matrix(centroids)
	return err
}
