package rowset

import "slices"

// builderBatch is enough ids for sorting them to beat inserting each.
const builderBatch = 1 << 16

// Builder adds ids that come in no order to a set.
type Builder struct {
	set     Set
	pending map[uint32]*[]uint32
	count   int
}

// NewBuilder returns a builder that adds to set.
func NewBuilder(set Set) *Builder { return &Builder{set: set, pending: map[uint32]*[]uint32{}} }

// Add takes more ids. They are in the set after [Builder.Flush].
func (b *Builder) Add(ids []uint64) {
	for _, id := range ids {
		lows := b.pending[uint32(id>>32)]
		if lows == nil {
			lows = new([]uint32)
			b.pending[uint32(id>>32)] = lows
		}
		*lows = append(*lows, uint32(id))
	}
	if b.count += len(ids); b.count >= builderBatch {
		b.Flush()
	}
}

// Flush moves the ids into the set.
func (b *Builder) Flush() {
	for high, lows := range b.pending {
		slices.Sort(*lows)
		b.set.Group(high).AddMany(*lows)
	}
	clear(b.pending)
	b.count = 0
}
