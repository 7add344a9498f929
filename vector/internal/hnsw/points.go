package hnsw

import "github.com/lancebeam/lancebeam/vector/internal/kernel"

// Points are rows with a way to compare them.
type Points struct {
	*kernel.Rows
	// Biases is nil if the distance is the squared Euclidean one. Otherwise the distance
	// of two rows is their biases less twice their dot product. That is how the dot
	// metric looks once the rows have been moved to lie around zero.
	Biases []float32
}

func (p Points) biases() []float32 {
	if p.Biases == nil {
		return p.Squares
	}
	return p.Biases
}

// Distances sets out to the distances from one row to others.
func (p Points) Distances(from uint32, to []uint32, out []float32) {
	if p.Biases == nil {
		p.Rows.Distances(from, to, out)
		return
	}
	p.Dots(from, to, out)
	for i, id := range to {
		out[i] = p.Biases[from] + p.Biases[id] - 2*out[i]
	}
}

func (p Points) like(n int) Points {
	out := Points{Rows: p.Like(n)}
	if p.Biases != nil {
		out.Biases = make([]float32, n)
	}
	return out
}

func (p Points) prefix(n int) Points { return Points{p.Prefix(n), p.Biases} }

func (p Points) copyRow(i int, from Points, j int) {
	if p.Copy(i, from.Rows, j); p.Biases != nil {
		p.Biases[i] = from.Biases[j]
	}
}

func (p Points) take(ids []uint32) Points {
	out := p.like(len(ids))
	for i, id := range ids {
		out.copyRow(i, p, int(id))
	}
	return out
}

// permute moves row order[i] to place i. It follows cycles, since the rows may fill the memory.
func (p Points) permute(order []uint32) {
	spare, done := p.like(1), make([]bool, len(order))
	for start := range order {
		if done[start] || int(order[start]) == start {
			continue
		}
		spare.copyRow(0, p, start)
		at := start
		for ; int(order[at]) != start; at = int(order[at]) {
			p.copyRow(at, p, int(order[at]))
			done[at] = true
		}
		p.copyRow(at, spare, 0)
		done[at] = true
	}
}

// setMean sets row i to the mean of some rows of others. sums is for scratch.
func (p Points) setMean(i int, others Points, ids []uint32, sums []float32) {
	clear(sums)
	var bias float32
	for _, id := range ids {
		others.AddTo(sums, int(id))
		bias += others.biases()[id]
	}
	for d := range sums {
		sums[d] /= float32(len(ids))
	}
	if p.Set(i, sums); p.Biases != nil {
		p.Biases[i] = bias / float32(len(ids))
	}
}
