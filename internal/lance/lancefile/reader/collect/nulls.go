package collect

import "github.com/apache/arrow-go/v18/arrow/bitutil"

// SetNull marks value i as null, whether or not it has been appended yet.
func (b *Builder) SetNull(i int) {
	b.validity.cover(b.arena, i+1, 0xff)
	bitutil.ClearBit(b.validity.bytes, i)
}

func (b *Builder) isNull(i int) bool {
	return i/8 < len(b.validity.bytes) && bitutil.BitIsNotSet(b.validity.bytes, i)
}

// Mask marks as null those of the n values from index at whose bits are clear in
// a bitmap, starting at the given bit. Arrow's BitmapAnd allocates when the offsets
// differ, and is many times slower on the short runs of a scan with deletions.
func (b *Builder) Mask(at int, bitmap []byte, from, n int) {
	b.validity.cover(b.arena, at+n, 0xff)
	dst := b.validity.bytes
	if at%8 == 0 && from%8 == 0 {
		for i, valid := range bitmap[from/8:][:n/8] {
			dst[at/8+i] &= valid
		}
		at, from, n = at+n&^7, from+n&^7, n%8
	}
	for i := range n {
		if bitutil.BitIsNotSet(bitmap, from+i) {
			bitutil.ClearBit(dst, at+i)
		}
	}
}

// MaskLevels marks as null the values from index at whose level exceeds limit.
func (b *Builder) MaskLevels(at int, levels []uint16, limit uint16) {
	b.validity.cover(b.arena, at+len(levels), 0xff)
	dst := b.validity.bytes
	above := func(level uint16) byte { return byte((uint32(limit) - uint32(level)) >> 31) }
	for len(levels) > 0 {
		if at%8 != 0 || len(levels) < 8 {
			dst[at/8] &^= above(levels[0]) << (at % 8)
			at, levels = at+1, levels[1:]
			continue
		}
		l := (*[8]uint16)(levels)
		dst[at/8] &^= above(l[0]) | above(l[1])<<1 | above(l[2])<<2 | above(l[3])<<3 |
			above(l[4])<<4 | above(l[5])<<5 | above(l[6])<<6 | above(l[7])<<7
		at, levels = at+8, levels[8:]
	}
}

// AppendNulls adds n nulls.
func (b *Builder) AppendNulls(n int) {
	b.setNulls(b.Len, n)
	b.AppendZeros(n)
}

func (b *Builder) setNulls(at, n int) {
	if b.kind != Null && n > 0 {
		b.validity.cover(b.arena, at+n, 0xff)
		bitutil.SetBitsTo(b.validity.bytes, int64(at), int64(n), false)
	}
}

// AppendZeros adds n zero or empty values, without marking them as null.
func (b *Builder) AppendZeros(n int) {
	switch b.kind {
	case Bool:
		b.data.cover(b.arena, b.Len+n, 0)
	case Fixed, Dictionary:
		clear(b.data.extend(b.arena, Times(n, b.width)))
	case Variable, List:
		added := b.data.extend(b.arena, Times(n, b.width))
		repeat(added, b.data.bytes[b.Len*b.width:][:b.width])
	case FixedList:
		b.Children[0].AppendZeros(Times(n, b.width))
	case Struct:
		for _, child := range b.Children {
			child.AppendZeros(n)
		}
	}
	b.Len += n
}

// repeat fills dst with copies of a pattern.
func repeat(dst, pattern []byte) {
	for done := copy(dst, pattern); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

// CopyNulls marks b's next values as null where those of src, from index from up to to, are.
func (b *Builder) CopyNulls(src *Builder, from, to int) {
	if marked := min(to, 8*len(src.validity.bytes)) - from; marked > 0 {
		b.Mask(b.Len, src.validity.bytes, from, marked)
	}
}

// PushNulls marks the members of a struct as null wherever the struct is.
func (b *Builder) PushNulls() {
	if b.kind != Struct {
		return
	}
	for _, child := range b.Children {
		child.Mask(0, b.validity.bytes, 0, min(b.Len, 8*len(b.validity.bytes)))
	}
}
