package hnsw

import "slices"

// Lists is short lists of nodes, in one allocation.
type Lists struct {
	// A list takes width slots: its length, then its nodes.
	width int
	slots []uint32
	// ends serves instead of a width in lists that were made by Append.
	ends []int
}

func newLists(n, longest int) Lists {
	return Lists{width: longest + 1, slots: make([]uint32, n*(longest+1))}
}

// Len returns the number of lists.
func (l Lists) Len() int {
	if l.width == 0 {
		return max(len(l.ends)-1, 0)
	}
	return len(l.slots) / l.width
}

// Packed returns no lists, and room to append so many lists with so many nodes in all.
func Packed(lists, nodes int) Lists {
	return Lists{slots: make([]uint32, 0, nodes), ends: make([]int, 1, lists+1)}
}

// Append adds a list to those that [Packed] returned.
func (l *Lists) Append(nodes []uint32) {
	l.slots = append(l.slots, nodes...)
	l.ends = append(l.ends, len(l.slots))
}

// At returns list i, without copying.
func (l Lists) At(i int) []uint32 {
	if l.width == 0 {
		return l.slots[l.ends[i]:l.ends[i+1]]
	}
	list := l.slots[i*l.width:][:l.width:l.width]
	return list[1 : 1+list[0]]
}

func (l Lists) add(i int, nodes ...uint32) {
	list := l.slots[i*l.width:][:l.width:l.width]
	list[0] += uint32(copy(list[1+list[0]:][:len(nodes)], nodes))
}

func identity(n int) []uint32 {
	all := make([]uint32, n)
	for i := range all {
		all[i] = uint32(i)
	}
	return all
}

func invert(order []uint32) []uint32 {
	position := make([]uint32, len(order))
	for i, old := range order {
		position[old] = uint32(i)
	}
	return position
}

// permute moves value order[i] to place i.
func permute[T any](values []T, order []uint32) {
	old := slices.Clone(values[:len(order)])
	for i, from := range order {
		values[i] = old[from]
	}
}

// groupBy returns the numbers of some labels, sorted by label, and where each label's start.
func groupBy(labels []uint32, count int, order []uint32) (_, starts []uint32) {
	order, starts = slices.Grow(order[:0], len(labels))[:len(labels)], make([]uint32, count+2)
	for _, label := range labels {
		starts[label+2]++
	}
	for label := range count {
		starts[label+2] += starts[label+1]
	}
	for i, label := range labels {
		order[starts[label+1]] = uint32(i)
		starts[label+1]++
	}
	return order, starts[:count+1]
}
