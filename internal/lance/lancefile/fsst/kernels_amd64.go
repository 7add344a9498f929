//go:build !purego

package fsst

import "unsafe"

//go:noescape
func stepLanes(m *matcher, lanes *[laneCount]lane, steps uint32, out *byte, ends *uint32, data *byte, valueEnds *uint32)

//go:noescape
func expandCodes(t *Table, positions *[blockCodes + 2]uint16, out unsafe.Pointer, codes []byte, i, size int) (nextCode, nextSize int)

func (m *matcher) step(lanes *[laneCount]lane, steps uint32, out []byte, ends []uint32, data []byte, offsets []uint32) {
	stepLanes(m, lanes, steps, &out[0], &ends[0], &data[0], &offsets[1])
}

func (b *block) expandEights(t *Table, out unsafe.Pointer, codes []byte, i, size int) (int, int) {
	return expandCodes(t, &b.positions, out, codes, i, size)
}
