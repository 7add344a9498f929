package rowids

import (
	"maps"
	"slices"
)

// ByFragment maps fragment ids to values. A lookup is made for each entry of an
// index, so where the ids lie close together it is a slice.
type ByFragment[T any] struct {
	first  uint32
	dense  []*T
	sparse map[uint32]*T
}

// NewByFragment keeps the map.
func NewByFragment[T any](values map[uint32]*T) ByFragment[T] {
	ids := slices.Sorted(maps.Keys(values))
	if len(ids) == 0 || uint64(ids[len(ids)-1]-ids[0]) > 64*uint64(len(ids)) {
		return ByFragment[T]{sparse: values}
	}
	b := ByFragment[T]{first: ids[0], dense: make([]*T, uint64(ids[len(ids)-1]-ids[0])+1)}
	for id, value := range values {
		b.dense[id-b.first] = value
	}
	return b
}

// Get returns nil for an id without a value.
func (b *ByFragment[T]) Get(id uint32) *T {
	if i := int(id - b.first); i < len(b.dense) {
		return b.dense[i]
	}
	return b.sparse[id]
}
