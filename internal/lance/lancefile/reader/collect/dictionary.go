package collect

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// keyed is the state of a builder of an Arrow dictionary. Each page has its own
// dictionary; they are laid end to end, and merged when the array is finished.
type keyed struct {
	source *Builder // the dictionary that was added last
	base   int      // where its values start
	pieces int
}

func (b *Builder) appendKeys(dictionary *Builder, indices []uint32) {
	if dictionary.Len == 0 {
		b.AppendZeros(len(indices))
		return
	}
	if values := b.Children[0]; b.keyed.source != dictionary {
		b.keyed = keyed{source: dictionary, base: values.Len, pieces: b.keyed.pieces + 1}
		if values.Append(dictionary, 0, dictionary.Len); values.Len > math.MaxUint32 {
			abort("the dictionaries hold %d values, which is too many", values.Len)
		}
	}
	keys := View[uint32](b.data.extend(b.arena, Times(len(indices), b.width)))
	for i, index := range indices {
		keys[i] = uint32(b.keyed.base) + index
	}
	b.Len += len(indices)
}

// AppendPlain has decode append values that are stored without a dictionary. It
// is handed b itself, unless b builds an Arrow dictionary.
func (b *Builder) AppendPlain(decode func(values *Builder) error) error {
	if b.kind != Dictionary {
		return decode(b)
	}
	values := b.arena.New(b.ValueType())
	defer values.Free()
	if err := decode(values); err != nil {
		return err
	}
	values.Check()
	scratch := b.arena.Borrow()
	defer b.arena.Return(scratch)
	indices := View[uint32](scratch.Extend(Times(values.Len, 4), 1))
	for i := range indices {
		indices[i] = uint32(i)
	}
	b.Take(values, indices)
	b.keyed.pieces++ // its values may repeat
	return nil
}

// finishKeys merges the dictionaries, and gives the keys the width of the type.
func (b *Builder) finishKeys() {
	index := b.dataType.(*arrow.DictionaryType).IndexType.(arrow.FixedWidthDataType)
	capacity := 1 << min(index.BitWidth(), 33)
	if arrow.IsSignedInteger(index.ID()) {
		capacity /= 2
	}
	if b.keyed.pieces > 1 {
		b.mergeValues(func(int) bool { return true })
	}
	if b.Children[0].Len > capacity {
		b.dropUnusedValues()
	}
	if n := b.Children[0].Len; n > capacity {
		abort("the rows hold %d distinct values, too many for the type %s: read fewer at a time", n, b.dataType)
	}
	if b.Children[0].Len == 0 {
		b.setNulls(0, b.Len) // no key could be valid
	}
	b.narrowKeys(index.Bytes())
}

func (b *Builder) narrowKeys(width int) {
	if width == b.width {
		return
	}
	wide := b.data
	defer wide.free(b.arena)
	b.data = buffer{}
	dst := b.data.extend(b.arena, Times(b.Len, width))
	for i, key := range View[uint32](wide.bytes) {
		for j := range width {
			dst[i*width+j] = byte(uint64(key) >> (8 * j))
		}
	}
}

func (b *Builder) dropUnusedValues() {
	used := make([]bool, b.Children[0].Len)
	for i, key := range View[uint32](b.data.bytes) {
		used[key] = used[key] || !b.isNull(i)
	}
	b.mergeValues(func(i int) bool { return used[i] })
}

// mergeValues leaves one of each distinct value that keep accepts.
func (b *Builder) mergeValues(keep func(i int) bool) {
	values := b.Children[0]
	if values.Len == 0 {
		return
	}
	merged, known := b.arena.New(values.dataType), map[string]uint32{}
	newKeys := View[uint32](b.arena.Borrow().Extend(Times(values.Len, 4), 1))
	clear(newKeys)
	for i := range newKeys {
		if values.isNull(i) || !keep(i) {
			continue
		}
		identity, identified := values.bytesAt(i)
		key, found := known[string(identity)]
		if !found || !identified {
			key = uint32(merged.Len)
			known[string(identity)] = key
			merged.Append(values, i, i+1)
		}
		newKeys[i] = key
	}
	keys := View[uint32](b.data.bytes)
	for i, key := range keys {
		keys[i] = newKeys[key]
	}
	values.Free()
	b.Children[0] = merged
}

func (b *Builder) bytesAt(i int) (value []byte, ok bool) {
	switch {
	case b.kind == Fixed:
		return b.data.bytes[i*b.width:][:b.width], true
	case b.kind == Bool:
		return []byte{b.data.bytes[i/8] >> (i % 8) & 1}, true
	case b.kind == Variable && b.width == 4:
		offsets := View[int32](b.data.bytes)
		return b.Bytes().data.bytes[offsets[i]:offsets[i+1]], true
	case b.kind == Variable:
		offsets := View[int64](b.data.bytes)
		return b.Bytes().data.bytes[offsets[i]:offsets[i+1]], true
	}
	return nil, false
}
