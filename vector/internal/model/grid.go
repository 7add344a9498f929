package model

import (
	"cmp"
	"math"

	"github.com/lancebeam/lancebeam/vector/internal/hnsw"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

// grid says how a partition's points become the rows that its graph is built on:
// each is its point less the centre, times the scale.
type grid struct {
	centre []float32
	// scale is 0 if it is left to the first row.
	scale float64
	// floats is false if the rows are rounded to int8s, and levels says that
	// those are the codes' bytes less 128.
	floats, levels bool
}

// gridded is a codec that can be combined with a graph.
type gridded interface {
	grid(centroid []float32) grid
}

// GraphRowBytes returns the memory that a vector takes while a graph is built.
func GraphRowBytes(kind string, column Space) int {
	return kernel.RowBytes(column.Dim, kind == HNSWFlat && column.Element != Bit) + 4
}

// GraphPoints is a partition's entries, as stock Lance compares them with each other.
type GraphPoints struct {
	hnsw.Points
	coder     *Coder
	partition int
	grid      grid
	point     []float32
	// centreSquare is for the dot metric.
	centreSquare float64
}

// NewGraphPoints returns room for n entries. The model's kind must have a graph.
func (c *Coder) NewGraphPoints(partition, n int) *GraphPoints {
	p := &GraphPoints{coder: c, partition: partition, point: make([]float32, c.Space.Dim)}
	p.grid = c.codec.(gridded).grid(c.Centroid(partition))
	if p.Rows = kernel.NewRows(n, c.Space.Dim, p.grid.floats); c.Metric == Dot {
		p.Biases, p.centreSquare = make([]float32, n), kernel.Dot(p.grid.centre, p.grid.centre)
	}
	return p
}

// SetCode stores entry i.
func (p *GraphPoints) SetCode(i int, code []byte) {
	g, row := &p.grid, p.point
	if g.levels {
		if p.SetLevels(i, code); p.Biases == nil {
			return
		}
		for d, level := range code {
			row[d] = float32(level) - 128
		}
	} else {
		p.coder.Decode(row, code, p.partition)
		if g.scale == 0 { // the rows before this one are zeros, at any scale
			if square := kernel.Distance(row, g.centre); square > 0 {
				g.scale = 1 / math.Sqrt(square)
			}
		}
		for d, centre := range g.centre {
			row[d] = float32((float64(row[d]) - float64(centre)) * g.scale)
		}
		p.Set(i, row)
	}
	if p.Biases != nil && p.centreSquare > 0 {
		p.Biases[i] = narrow(min(max(-2*g.scale*kernel.Dot(row, g.centre), -1e30), 1e30))
	}
}

// AsStored turns distances between the points into those that stock Lance stores with a graph.
func (p *GraphPoints) AsStored(distances []float32) {
	scale := cmp.Or(p.grid.scale, 1)
	offset, factor := 0.0, 1/(scale*scale)
	switch {
	case p.coder.Metric == Dot:
		offset, factor = 1-p.centreSquare, factor/2
	case p.coder.Metric == Cosine && p.grid.floats: // the others report the squared distance
		factor /= 2
	}
	for i, distance := range distances {
		distances[i] = narrow(offset + factor*float64(distance))
	}
}
