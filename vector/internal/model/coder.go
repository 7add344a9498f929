package model

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/kmeans"
)

// Coder applies a model to a column. It is safe for concurrent use.
type Coder struct {
	*Model
	Space Space

	centroids []float32
	codebook  []float32
	codewords []*kernel.Set

	// making guards finder. Unlike a mutex, it lets a caller give up waiting.
	making *semaphore.Weighted
	finder *kmeans.Finder
}

// NewCoder refuses a column that the model is not for.
func NewCoder(m *Model, column Space) (*Coder, error) {
	if m.Centroids.Cols != column.Dim {
		return nil, fmt.Errorf("the model is for vectors of %d dimensions, and the column's have %d", m.Centroids.Cols, column.Dim)
	}
	column.Metric = m.Metric
	c := &Coder{Model: m, Space: column.around(m.Centroids), making: semaphore.NewWeighted(1)}
	c.centroids = c.Space.points(m.Centroids)
	if m.Codebook.Rows > 0 {
		c.codebook = column.shifts().points(m.Codebook)
		for words := range slices.Chunk(c.codebook, len(c.codebook)/m.SubVectors) {
			c.codewords = append(c.codewords, kernel.NewSet(words, column.Dim/m.SubVectors, nil))
		}
	}
	return c, nil
}

// CodeBytes returns the size of one row's code.
func (c *Coder) CodeBytes() int {
	switch c.Kind {
	case PQ:
		return c.SubVectors * c.Bits() / 8
	case SQ:
		return c.Space.Dim
	}
	return c.Space.VectorBytes()
}

// Centroid returns a partition's centroid as a point.
func (c *Coder) Centroid(partition int) []float32 {
	return c.centroids[partition*c.Space.Dim:][:c.Space.Dim]
}

// Finder returns what assigns points to partitions. Making it may take long, and
// if ctx ends first that is left to the next caller.
func (c *Coder) Finder(ctx context.Context) (_ *kmeans.Finder, err error) {
	if err := c.making.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.making.Release(1)
	if c.finder == nil {
		c.finder, err = kmeans.NewFinder(ctx, c.centroids, c.Space.Dim, c.Space.geometry())
	}
	return c.finder, err
}

// Assign finds the partitions of len(matches) points. It fails only if ctx ends.
func (c *Coder) Assign(ctx context.Context, points []float32, matches []kernel.Match, threads int) error {
	finder, err := c.Finder(ctx)
	if err != nil {
		return err
	}
	return finder.Find(ctx, points, matches, threads)
}

// Verbatim reports whether a row's code is its vector, byte for byte.
func (c *Coder) Verbatim() bool { return c.Kind == Flat && c.Metric != Cosine }

// residual reports whether PQ encodes a point less its centroid.
func (c *Coder) residual() bool { return c.Metric != Dot }

// Encode writes the codes of assigned points end to end, unless they are
// [Coder.Verbatim]. It overwrites the points.
func (c *Coder) Encode(codes []byte, points []float32, matches []kernel.Match) {
	dim, stride := c.Space.Dim, c.CodeBytes()
	for r, match := range matches {
		switch point := points[r*dim:][:dim]; {
		case c.Kind == SQ:
			c.encodeScalars(codes[r*stride:][:dim], point)
		case c.Kind == Flat && !c.Verbatim():
			c.Space.store(codes[r*stride:], point)
		case c.Kind == PQ && c.residual():
			kernel.Subtract(point, point, c.Centroid(match.Index))
		}
	}
	var buffer [96]kernel.Match
	for first := 0; first < len(matches); first += len(buffer) {
		nearest := buffer[:min(len(buffer), len(matches)-first)]
		for sub, words := range c.codewords {
			words.Nearest(points[first*dim+sub*dim/c.SubVectors:], dim, nearest)
			c.putCodes(codes[first*stride:], stride, sub, nearest)
		}
	}
}

// putCodes puts two 4-bit codes in a byte, the even sub-vector's in the low half.
func (c *Coder) putCodes(codes []byte, stride, sub int, matches []kernel.Match) {
	bit := sub * c.Bits()
	codes = codes[bit/8:]
	for r, match := range matches {
		if bit%8 == 0 {
			codes[r*stride] = byte(match.Index)
		} else {
			codes[r*stride] |= byte(match.Index) << 4
		}
	}
}

// encodeScalars truncates, because stock Lance does so to a query.
func (c *Coder) encodeScalars(code []byte, point []float32) {
	if c.High == c.Low {
		clear(code)
		return
	}
	low, width, space := c.Low, c.High-c.Low, c.Space
	for i, v := range point {
		switch level := (float64(v) + space.offset(i) - low) * 255 / width; {
		case level >= 255:
			code[i] = 255
		case level > 0:
			code[i] = byte(level)
		default:
			code[i] = 0
		}
	}
}

// Decode sets point to what a code in a partition stands for.
func (c *Coder) Decode(point []float32, code []byte, partition int) {
	switch c.Kind {
	case Flat:
		c.Space.widen(point, c.Space.Element, code)
	case SQ:
		step := (c.High - c.Low) / 255
		for i, level := range code {
			point[i] = narrow(c.Low + float64(level)*step - c.Space.offset(i))
		}
	case PQ:
		length, bits, words := c.Space.Dim/c.SubVectors, c.Bits(), c.Codebook.Rows
		for sub := range c.SubVectors {
			word := int(code[sub*bits/8]>>(sub*bits%8)) & (words - 1)
			copy(point[sub*length:], c.codebook[(sub*words+word)*length:][:length])
		}
		if c.residual() {
			for i, v := range c.Centroid(partition) {
				point[i] += v
			}
		}
	}
}

// AsSearched returns the point that stock Lance compares with decoded rows for
// a query. Under SQ, except for dot, that is the query's own code.
func (c *Coder) AsSearched(query []float32) []float32 {
	if c.Kind != SQ || c.Metric == Dot {
		return query
	}
	code, point := make([]byte, len(query)), make([]float32, len(query))
	c.encodeScalars(code, query)
	c.Decode(point, code, 0)
	return point
}
