package hnsw

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Equal rows would fill each other's lists, and trap a search among them. So the
// graph is built on distinct rows, and each one's copies hang from it in a chain.

// distinctFirst moves the copies of earlier rows to the end. It returns each row's
// old number, and for each copy the new number of its original.
func distinctFirst(points Points) (order, originals []uint32) {
	n := points.Len()
	order = make([]uint32, 0, n)
	var copies []uint32
	// A map would take several times the memory. A slot has a new number plus one.
	table := make([]uint32, 1<<bits.Len(uint(n+n/2)))
	for i := range n {
		row := points.Bytes(i)
		slot := int(xxh3.Hash(row) & uint64(len(table)-1))
		for table[slot] != 0 && !bytes.Equal(row, points.Bytes(int(order[table[slot]-1]))) {
			slot = (slot + 1) & (len(table) - 1)
		}
		if table[slot] == 0 {
			order = append(order, uint32(i))
			table[slot] = uint32(len(order))
		} else {
			copies, originals = append(copies, uint32(i)), append(originals, table[slot]-1)
		}
	}
	order = append(order, copies...)
	points.permute(order)
	return order, originals
}

// attachCopies also links each copy back, so that no node is without edges.
func attachCopies(edges Lists, originals []uint32) {
	if len(originals) == 0 {
		return
	}
	distinct := edges.Len() - len(originals)
	last := identity(distinct)
	for i, original := range originals {
		node := uint32(distinct + i)
		edges.add(int(last[original]), node)
		edges.add(int(node), original)
		last[original] = node
	}
}
