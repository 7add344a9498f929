package hnsw

import (
	"math"
	"slices"
)

// pruner picks a node's edges by HNSW's rule: the nearest candidate first, and then
// only those that are nearer to the node than to any that was picked.
type pruner struct {
	points Points
	// ids are the candidates, each once.
	ids []uint32
	// distances are theirs from the node.
	distances []float32

	fromPicked []float32
	picked     []uint32
	// dropped has each candidate's distance above its id, so that they sort by distance.
	dropped []uint64
}

// offer adds those of some nodes that are no candidates yet.
func (p *pruner) offer(ids []uint32) {
	known := p.ids
	for _, id := range ids {
		if !slices.Contains(known, id) {
			p.ids = append(p.ids, id)
		}
	}
}

func (p *pruner) measure(node uint32) {
	p.distances = resize(p.distances, len(p.ids))
	p.points.Distances(node, p.ids, p.distances)
}

// shortlist keeps only the nearest of the measured candidates. The others would cost time, and make for longer edges.
func (p *pruner) shortlist(keep int) {
	if len(p.ids) <= keep {
		return
	}
	p.dropped = resize(p.dropped, len(p.ids))
	for i, id := range p.ids {
		p.dropped[i] = uint64(sortable(p.distances[i]))<<32 | uint64(id)
	}
	p.ids, p.distances = p.ids[:keep], p.distances[:keep]
	for i, key := range smallest(p.dropped, keep) {
		p.ids[i], p.distances[i] = uint32(key), floatOf(uint32(key>>32))
	}
}

// prune returns up to most of the measured candidates. If the rule leaves fewer than fill,
// the nearest of the others make up for it.
func (p *pruner) prune(fill, most int) []uint32 {
	ids := p.ids
	if len(ids) <= fill {
		return ids
	}
	p.fromPicked, p.dropped = resize(p.fromPicked, len(ids)), resize(p.dropped, len(ids)+1)
	distances, picked, dropped := p.distances, p.picked[:0], 0
	for len(ids) > 0 && len(picked) < most {
		nearest, last := least(distances), len(ids)-1
		picked = append(picked, ids[nearest])
		ids[nearest], distances[nearest] = ids[last], distances[last]
		ids, distances = ids[:last], distances[:last]
		p.points.Distances(picked[len(picked)-1], ids, p.fromPicked)
		left := 0
		// Writing to both lists spares a branch that cannot be predicted.
		for i, between := range p.fromPicked[:len(ids)] {
			id, distance, stays := ids[i], distances[i], 0
			if between >= distance {
				stays = 1
			}
			ids[left], distances[left], p.dropped[dropped] = id, distance, uint64(sortable(distance))<<32|uint64(id)
			left, dropped = left+stays, dropped+1-stays
		}
		ids, distances = ids[:left], distances[:left]
	}
	if lacking := fill - len(picked); lacking > 0 {
		for _, key := range smallest(p.dropped[:dropped], lacking) {
			picked = append(picked, uint32(key))
		}
	}
	p.picked = picked
	return picked
}

func least(values []float32) int {
	best := uint64(math.MaxUint64)
	for i, v := range values {
		best = min(best, uint64(sortable(v))<<32|uint64(i))
	}
	return int(uint32(best))
}

// sortable returns an integer that sorts as the float does.
func sortable(v float32) uint32 {
	bits := math.Float32bits(v)
	return bits ^ (uint32(int32(bits)>>31) | 1<<31)
}

// floatOf undoes sortable.
func floatOf(key uint32) float32 {
	return math.Float32frombits(key ^ (uint32(int32(^key)>>31) | 1<<31))
}

// smallest moves the k smallest of some distinct keys to the front, by quickselect.
func smallest(keys []uint64, k int) []uint64 {
	for low, high := 0, len(keys); low < k && k < high; {
		part := keys[low:high]
		a, b, c := part[0], part[len(part)/2], part[len(part)-1]
		pivot, below := max(min(a, b), min(max(a, b), c)), 0
		if len(part) == 2 {
			pivot = max(a, b)
		}
		for i, key := range part {
			step := 0
			if key < pivot {
				step = 1
			}
			part[i], part[below] = part[below], key
			below += step
		}
		if low+below >= k {
			high = low + below
		} else {
			low += below
		}
	}
	return keys[:k]
}

// resize returns a slice of n values, whatever they are.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
