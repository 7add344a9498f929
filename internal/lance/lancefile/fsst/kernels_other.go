//go:build !amd64 || purego

package fsst

import "unsafe"

func (m *matcher) step(lanes *[laneCount]lane, steps uint32, out []byte, ends []uint32, data []byte, offsets []uint32) {
	m.stepPlain(lanes, steps, out, ends, data, offsets)
}

func (b *block) expandEights(t *Table, out unsafe.Pointer, codes []byte, i, size int) (int, int) {
	return b.expandEightsPlain(t, out, codes, i, size)
}
