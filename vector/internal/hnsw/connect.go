package hnsw

import "slices"

// spareEdges is the room that a list keeps for an edge to a stranded node, one back from
// it, and one to a copy.
const spareEdges = 3

// connect adds edges on the lowest level until every point can be reached from the entry.
// No node takes on more than one stranded node, or a popular one would take thousands.
func connect(g Graph, points Points) {
	edges, reached, taken := g.Levels[0].Lists, make([]bool, points.Len()), make([]bool, points.Len())
	var stack []uint32
	reach := func(node uint32) {
		for reached[node], stack = true, append(stack, node); len(stack) > 0; {
			node, stack = stack[len(stack)-1], stack[:len(stack)-1]
			for _, next := range edges.At(int(node)) {
				if !reached[next] {
					reached[next], stack = true, append(stack, next)
				}
			}
		}
	}
	reach(g.Entry)
	free := func(node uint32) bool { return reached[node] && !taken[node] }
	last := g.Entry
	for node := range uint32(points.Len()) {
		if reached[node] {
			continue
		}
		own, from := edges.At(int(node)), last
		if i := slices.IndexFunc(own, free); i >= 0 {
			from = own[i]
		} else if !slices.ContainsFunc(own, func(to uint32) bool { return reached[to] }) {
			// It is on an island, which a search must also be able to leave.
			near := Search(g, func(to []uint32, out []float32) { points.Distances(node, to, out) }, islandBeam, free)
			if len(near) > 0 {
				from = near[0].Node
			}
			edges.add(int(node), from)
		}
		edges.add(int(from), node)
		taken[from], last = true, node
		reach(node)
	}
}

const islandBeam = 8
