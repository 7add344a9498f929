package hnsw

import "slices"

// link gives each node the edges that it chose and those that point back, and prunes
// what is too much. Candidates are all near, so a node also keeps the last of its edges on the
// level above, which lead out of a cluster that lies far from all others. The lists have room for the given number of nodes.
func (b builder) link(points Points, chosen Lists, above Level, room int, lowest bool) Lists {
	n := points.Len()
	starts := make([]int, n+2)
	for node := range n {
		for _, to := range chosen.At(node) {
			starts[to+2]++
		}
	}
	for node := range n {
		starts[node+2] += starts[node+1]
	}
	back := make([]uint32, starts[n+1])
	for node := range n {
		for _, to := range chosen.At(node) {
			back[starts[to+1]] = uint32(node)
			starts[to+1]++
		}
	}
	// A search only passes through the upper levels, which it does sooner over fewer edges.
	edges, fill, most := newLists(room, 2*b.M+spareEdges), 0, b.M
	if lowest {
		fill, most = 2*b.M, 2*b.M
	}
	b.each(n, 1024, func() func(first, end int) {
		p := pruner{points: points}
		return func(first, end int) {
			for node := first; node < end; node++ {
				p.ids = append(p.ids[:0], chosen.At(node)...)
				p.offer(back[starts[node]:starts[node+1]])
				var far []uint32
				if above.Nodes != nil {
					far = above.neighbours(uint32(node))
					far = far[max(len(far)-b.M*2/5, 0):]
				}
				picked := p.ids
				if len(picked) > fill {
					p.measure(uint32(node))
					picked = p.prune(fill, most)
				}
				edges.add(node, picked[:min(len(picked), 2*b.M-len(far))]...)
				for _, to := range far {
					if !slices.Contains(edges.At(node), to) {
						edges.add(node, to)
					}
				}
			}
		}
	})
	return edges
}
