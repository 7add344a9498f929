package model

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// Coder applies a model to a column. It is safe for concurrent use.
type Coder struct {
	*Model
	Space Space

	codec
	codeBytes int

	centroids []float32

	// making guards finder. Unlike a mutex, it lets a caller give up waiting.
	making *semaphore.Weighted
	finder *kmeans.Finder
}

// NewCoder refuses a column that the model is not for.
func NewCoder(m *Model, column Space) (*Coder, error) {
	if m.Centroids.Cols != column.Dim {
		return nil, fmt.Errorf("the model is for vectors of %d dimensions, and the column's have %d", m.Centroids.Length(), column.Length())
	}
	column.Metric = m.Metric
	c := &Coder{Model: m, Space: column.around(m.Centroids), making: semaphore.NewWeighted(1)}
	c.centroids = c.Space.points(m.Centroids)
	c.codec = m.Quantizer().codec(c)
	for _, field := range c.CodeFields() {
		c.codeBytes += ValueBytes(field)
	}
	return c, nil
}

// CodeBytes returns the size of a code.
func (c *Coder) CodeBytes() int { return c.codeBytes }

// Centroid returns a partition's centroid as a point.
func (c *Coder) Centroid(partition int) []float32 {
	return c.centroids[partition*c.Space.Dim:][:c.Space.Dim]
}

// Finder returns what assigns points to partitions. Making it may take long, and
// if ctx ends first that is left to the next caller.
func (c *Coder) Finder(ctx context.Context, threads int) (_ *kmeans.Finder, err error) {
	if err := c.making.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.making.Release(1)
	if c.finder == nil {
		c.finder, err = kmeans.NewFinder(ctx, c.centroids, c.Space.Dim, c.Space.geometry(), threads)
	}
	return c.finder, err
}

// Assign finds the partitions of len(matches) points. It fails only if ctx ends.
func (c *Coder) Assign(ctx context.Context, points []float32, matches []kernel.Match, threads int) error {
	finder, err := c.Finder(ctx, threads)
	if err != nil {
		return err
	}
	return finder.Find(ctx, points, matches, threads)
}
