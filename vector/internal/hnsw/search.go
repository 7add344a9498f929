package hnsw

import (
	"cmp"
	"slices"
)

// Distance is either type of float.
type Distance interface{ float32 | float64 }

// Found is a node, with its distance from a query.
type Found[D Distance] struct {
	Node     uint32
	Distance D
}

func byDistance[D Distance](a, b Found[D]) int { return cmp.Compare(a.Distance, b.Distance) }

// Search returns up to ef wanted nodes, nearest first, as stock Lance finds them: greedily
// down to the lowest level, and there with a beam.
func Search[D Distance](g Graph, distances func(to []uint32, out []D), ef int, wanted func(node uint32) bool) []Found[D] {
	var out []D
	measure := func(nodes []uint32) []D {
		out = resize(out, len(nodes))
		distances(nodes, out)
		return out
	}
	start := Found[D]{g.Entry, measure([]uint32{g.Entry})[0]}
	for _, level := range slices.Backward(g.Levels[1:]) {
		for moved := true; moved; {
			moved = false
			nodes := level.neighbours(start.Node)
			for i, distance := range measure(nodes) {
				if distance < start.Distance {
					start, moved = Found[D]{nodes[i], distance}, true
				}
			}
		}
	}

	// open is sorted with the nearest last.
	var beam, open []Found[D]
	var fresh []uint32
	seen := map[uint32]bool{start.Node: true}
	beyond := func(f Found[D]) bool { return len(beam) == ef && f.Distance > beam[ef-1].Distance }
	offer := func(f Found[D]) {
		at, _ := slices.BinarySearchFunc(open, f, func(a, b Found[D]) int { return byDistance(b, a) })
		if open = slices.Insert(open, at, f); wanted(f.Node) {
			at, _ = slices.BinarySearchFunc(beam, f, byDistance)
			beam = slices.Insert(beam, at, f)[:min(len(beam)+1, ef)]
		}
	}
	for offer(start); len(open) > 0 && !beyond(open[len(open)-1]); {
		next := open[len(open)-1].Node
		open, fresh = open[:len(open)-1], fresh[:0]
		for _, node := range g.Levels[0].At(int(next)) {
			if !seen[node] {
				seen[node], fresh = true, append(fresh, node)
			}
		}
		for i, distance := range measure(fresh) {
			if len(beam) < ef || distance < beam[ef-1].Distance {
				offer(Found[D]{fresh[i], distance})
			}
		}
	}
	return beam
}
