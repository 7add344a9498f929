package hnsw

import (
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

const (
	// visitsAtOnce is enough that the visitors of a leaf fill its tiles.
	visitsAtOnce = 1 << 18
	minGroups    = 4
)

// choose returns the edges that each node picks from its candidates.
func (b builder) choose(points Points, l leaves) Lists {
	// The best few of each random group of centres are nearly the best of all, and need no sorting.
	groups := max(b.Candidates/(kernel.Kept*kernel.Kept), minGroups, (len(l.spans)+kernel.MaxMembers-1)/kernel.MaxMembers)
	groups = max(min(groups, len(l.spans)/kernel.Kept), 1)
	probes := min(groups*kernel.Kept, len(l.spans))
	chosen := newLists(points.Len(), b.M)
	b.each(points.Len(), visitsAtOnce/probes, func() func(first, end int) {
		v, p := visitor{points: points, leaves: l, groups: groups, probes: probes}, pruner{points: points}
		return func(first, end int) {
			v.visit(first, end)
			var home span
			for node := first; node < end; node++ {
				if uint32(node) >= home.end {
					home = l.homeOf(uint32(node))
				}
				// Its own leaf may hold far more of its nearest than a visit keeps.
				p.ids = p.ids[:0]
				for id := home.first; id < home.end; id++ {
					if id != uint32(node) {
						p.ids = append(p.ids, id)
					}
				}
				for _, id := range v.found[(node-first)*probes*kernel.Kept:][:probes*kernel.Kept] {
					if id-home.first >= home.end-home.first {
						p.ids = append(p.ids, id)
					}
				}
				p.measure(uint32(node))
				p.shortlist(max(b.Candidates*3/5, b.M))
				chosen.add(node, p.prune(b.M, b.M)...)
			}
		}
	})
	return chosen
}

// visitor compares a stretch of nodes with the leaves around each.
type visitor struct {
	points         Points
	leaves         leaves
	groups, probes int

	tile kernel.Tile
	// visits has the leaves of each node, and order the same visits sorted by leaf.
	visits, order []uint32
	// found has the best members from each visit. The node itself stands for those lacking.
	found []uint32
}

func (v *visitor) visit(first, end int) {
	v.plan(first, end)
	v.found = resize(v.found, len(v.visits)*kernel.Kept)
	var starts []uint32
	v.order, starts = groupBy(v.visits, len(v.leaves.spans), v.order)
	var nodes [kernel.TileLanes]uint32
	for leaf, members := range v.leaves.spans {
		for at := starts[leaf]; at < starts[leaf+1]; at += kernel.TileLanes {
			visits := v.order[at:min(at+kernel.TileLanes, starts[leaf+1])]
			for lane, visit := range visits {
				nodes[lane] = uint32(first) + visit/uint32(v.probes)
			}
			v.tile.Load(v.points.Rows, nodes[:len(visits)], v.points.biases())
			v.tile.Compare(v.points.Rows, int(members.first), int(members.end), v.points.biases())
			for lane, visit := range visits {
				found := (*[kernel.Kept]uint32)(v.found[visit*kernel.Kept:])
				for rank := range found {
					member, _ := v.tile.Best(lane, rank)
					if found[rank] = members.first + member; uint32(rank) >= members.end-members.first {
						found[rank] = nodes[lane]
					}
				}
			}
		}
	}
}

// plan finds the leaves that each node visits.
func (v *visitor) plan(first, end int) {
	v.visits = resize(v.visits, (end-first)*v.probes)
	centres := v.leaves.centres
	var nodes [kernel.TileLanes]uint32
	for at := first; at < end; at += kernel.TileLanes {
		lanes := min(kernel.TileLanes, end-at)
		for lane := range lanes {
			nodes[lane] = uint32(at + lane)
		}
		v.tile.Load(v.points.Rows, nodes[:lanes], v.points.biases())
		for group := range v.groups {
			start := group * centres.Len() / v.groups
			v.tile.Compare(centres.Rows, start, (group+1)*centres.Len()/v.groups, centres.biases())
			for lane := range lanes {
				for rank := range v.probes / v.groups {
					member, _ := v.tile.Best(lane, rank)
					v.visits[(at+lane-first)*v.probes+group*kernel.Kept+rank] = uint32(start) + member
				}
			}
		}
	}
}
