package writer

import (
	"slices"
	"sync"
)

// values is a run of a column's values. A null takes a slot, and is zero or empty.
type values struct {
	*shape
	n    int
	data []byte
	// offsets has n+1 positions in data, for variable values.
	offsets []uint32
	// itemNulls has, for each of dims, a byte for each item: 1 if it is null.
	// It is empty where none is.
	itemNulls [][]byte
}

func (v *values) at(i int) []byte {
	if v.kind == variable {
		return v.data[v.offsets[i]:v.offsets[i+1]]
	}
	return v.data[i*v.size:][:v.size]
}

// bytes returns the values from start to end, back to back.
func (v *values) bytes(start, end int) []byte {
	if v.kind == variable {
		return v.data[v.offsets[start]:v.offsets[end]]
	}
	return v.data[start*v.size : end*v.size]
}

// items returns how many items a value has at the given depth of dims.
func (s *shape) items(depth int) int {
	n := 1
	for _, size := range s.dims[:depth+1] {
		n *= size
	}
	return n
}

// nullItems returns the flags of the values from start to end, if there are any.
func (v *values) nullItems(depth, start, end int) []byte {
	return window(v.itemNulls[depth], start*v.items(depth), end*v.items(depth))
}

func (v *values) slice(start, end int) values {
	part := values{shape: v.shape, n: end - start, data: v.data, offsets: window(v.offsets, start, end+1)}
	if v.kind != variable {
		part.data = v.bytes(start, end)
	}
	for depth := range v.itemNulls {
		part.itemNulls = append(part.itemNulls, v.nullItems(depth, start, end))
	}
	return part
}

// clear empties v for values of the given shape, and keeps its memory.
func (v *values) clear(s *shape) {
	*v = values{shape: s, data: v.data[:0], offsets: v.offsets[:0], itemNulls: make([][]byte, len(s.dims))}
	if s.kind == variable {
		v.offsets = append(v.offsets, 0)
	}
}

func (v *values) add(value []byte) {
	v.data = append(reserve(v.data, len(value)), value...)
	if v.n++; v.kind == variable {
		v.offsets = append(v.offsets, uint32(len(v.data)))
	}
}

// page is whole rows of one column, before encoding.
type page struct {
	values
	nesting
	rows int
	// levels counts the values, and the null or empty lists, which have no slot.
	levels int
	// rep and def are empty where every level is 0.
	rep, def []uint16
}

// hasSlot reports whether the given level has a value, if only a null one.
func (p *page) hasSlot(level int) bool { return len(p.rep) == 0 || p.defAt(level) <= p.maxSlotDef }

func (p *page) defAt(level int) uint16 {
	if len(p.def) == 0 {
		return 0
	}
	return p.def[level]
}

func (p *page) allNull() bool { return len(p.def) > 0 && !slices.Contains(p.def, 0) }

// halve splits p between two rows.
func (p *page) halve(maxRep uint16) (first, second page) {
	rows := p.rows / 2
	levels := p.levels * rows / p.rows
	slots := levels
	if len(p.rep) > 0 {
		levels, slots = 0, 0
		for started := 0; started < rows || p.rep[levels] != maxRep; levels++ {
			if p.rep[levels] == maxRep {
				started++
			}
			if p.hasSlot(levels) {
				slots++
			}
		}
	}
	part := func(rows, slot, slotEnd, level, levelEnd int) page {
		return page{p.slice(slot, slotEnd), p.nesting, rows, levelEnd - level, window(p.rep, level, levelEnd), window(p.def, level, levelEnd)}
	}
	return part(rows, 0, slots, 0, levels), part(p.rows-rows, slots, p.n, levels, p.levels)
}

// stage is the page that a column is gathering.
type stage struct {
	page
	dictionary stagedDictionary
}

var stages = sync.Pool{New: func() any { return new(stage) }}

func newStage(s *shape) *stage {
	st := stages.Get().(*stage)
	st.shape = s
	st.reset()
	return st
}

func (s *stage) reset() {
	s.clear(s.shape)
	s.page = page{values: s.values, rep: s.rep[:0], def: s.def[:0]}
	if s.dictionary = (stagedDictionary{}); s.keys != nil {
		s.dictionary.items.clear(s.shape.dictionary)
		s.dictionary.numbers = map[string]uint32{}
	}
}

func (s *stage) size() int {
	if s.kind == structs {
		return 0
	}
	return len(s.data) + 4*len(s.offsets) + 2*(len(s.rep)+len(s.def)) + len(s.dictionary.items.data)
}

// window slices s, unless it is empty.
func window[T any](s []T, start, end int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[start:end]
}

// reserve is [slices.Grow], but doubles: pages are large, and append grows large
// slices in many small steps.
func reserve[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, max(len(s)+n, 2*cap(s))), s...)
}

// extend makes s longer by n elements of any value, and also returns those.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = reserve(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}

func appendCopies[T comparable](s []T, value T, n int) []T {
	s, added := extend(s, n)
	var zero T
	if value == zero {
		clear(added)
		return s
	}
	for i := range added {
		added[i] = value
	}
	return s
}

// appendLazily adds n copies of value to a slice that stands for count elements,
// and stays empty for as long as they are all zero.
func appendLazily[T uint8 | uint16](s []T, count int, value T, n int) []T {
	if len(s) == 0 && value == 0 {
		return s
	}
	return appendCopies(appendCopies(s, 0, count-len(s)), value, n)
}

// appendBits packs bytes that are 0 or 1 into a bitmap, after an XOR with flip.
func appendBits(dst, flags []byte, flip byte) []byte {
	for ; len(flags) > 0; flags = flags[min(8, len(flags)):] {
		var group [8]byte
		n := copy(group[:], flags)
		packed := byte(le.Uint64(group[:]) * 0x0102040810204080 >> 56)
		dst = append(dst, (packed^-flip)&(0xFF>>(8-n)))
	}
	return dst
}
