package rabitq

import (
	"encoding/binary"
	"math"
	"slices"
)

func appendSigns(code []byte, x []float32) []byte {
	for ; len(x) >= 8; x = x[8:] {
		var negative uint32
		for i, v := range (*[8]float32)(x) {
			negative |= math.Float32bits(v) >> 31 << i
		}
		code = append(code, ^byte(negative))
	}
	return code
}

// The extra bits are packed in blocks of blockDim components, in an order that suits
// Lance's kernels. It differs for each number of bits, but one: eight neighbouring
// components always go to eight neighbouring bytes, so they move as a word.
const blockDim = 64

// move takes some bits of each byte of a block's word to a word of the packed block.
type move struct{ from, shift, bits, to, at int }

func (m move) mask() uint64 { return 0x0101010101010101 * (1<<m.bits - 1) }

// moves has the packing for each number of bits above one.
var moves = func() (all [9][]move) {
	for bits := 2; bits <= 8; bits++ {
		low := bits &^ 1
		for word := range 8 {
			m := move{from: word, bits: low, to: word}
			switch {
			case low == 2:
				m.to, m.at = word%2, word/2*2
			case bits == 4:
				m.to, m.at = word/2, word%2*4
			case bits == 5:
				m.to, m.at = word/4*2+word%2, word/2%2*4
			case low == 6 && word >= 6: // these fill the top two bits of the others
				all[bits] = append(all[bits], move{word, 0, 2, word % 2, 6}, move{word, 2, 2, 2 + word%2, 6})
				m = move{word, 4, 2, 4 + word%2, 6}
			}
			if all[bits] = append(all[bits], m); bits > low {
				all[bits] = append(all[bits], move{word, low, 1, low, word})
			}
		}
	}
	return all
}()

// appendExtra packs whole blocks of values.
func appendExtra(code, values []byte, bits int) []byte {
	for block := range slices.Chunk(values, blockDim) {
		var packed [8]uint64
		for i := 0; bits == 1 && i < blockDim; i++ {
			packed[0] |= uint64(block[i]) << i
		}
		for _, m := range moves[bits] {
			packed[m.to] |= binary.LittleEndian.Uint64(block[8*m.from:]) >> m.shift & m.mask() << m.at
		}
		for _, word := range packed[:bits] {
			code = binary.LittleEndian.AppendUint64(code, word)
		}
	}
	return code
}

// unpackExtra undoes appendExtra, into zeros.
func unpackExtra(values, packed []byte, bits int) {
	for block := range slices.Chunk(values, blockDim) {
		for i := 0; bits == 1 && i < blockDim; i++ {
			block[i] = packed[i/8] >> (i % 8) & 1
		}
		for _, m := range moves[bits] {
			word := binary.LittleEndian.Uint64(packed[8*m.to:]) >> m.at & m.mask() << m.shift
			binary.LittleEndian.PutUint64(block[8*m.from:], binary.LittleEndian.Uint64(block[8*m.from:])|word)
		}
		packed = packed[8*bits:]
	}
}

// BlockRows is how many rows' signs are packed together.
const BlockRows = 32

// PackSigns reorders the signs of some rows, which have width bytes each, as a partition
// stores them. In each whole block, a byte of the 32 rows becomes 16 bytes of their low
// halves and 16 of their high ones. The rows left over are transposed.
func PackSigns(signs []byte, width int) { reorder(signs, width, true) }

// UnpackSigns undoes [PackSigns].
func UnpackSigns(signs []byte, width int) { reorder(signs, width, false) }

func reorder(signs []byte, width int, pack bool) {
	old := make([]byte, BlockRows*width)
	for block := range slices.Chunk(signs, len(old)) {
		copy(old, block)
		// exchange swaps the high half of one byte with the low half of another, which undoes itself.
		exchange := func(a, b, packedA, packedB int) {
			if !pack {
				a, b, packedA, packedB = packedA, packedB, a, b
			}
			block[packedA], block[packedB] = old[a]&0x0f|old[b]<<4, old[a]>>4|old[b]&0xf0
		}
		rows := len(block) / width
		for b := range width {
			for i := 0; rows == BlockRows && i < 16; i++ {
				row := i/2 + i%2*8
				exchange(row*width+b, (row+16)*width+b, b*BlockRows+i, b*BlockRows+16+i)
			}
			for row := 0; rows < BlockRows && row < rows; row++ {
				if pack {
					block[b*rows+row] = old[row*width+b]
				} else {
					block[row*width+b] = old[b*rows+row]
				}
			}
		}
	}
}
