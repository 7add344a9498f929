// Package fastlanes packs and unpacks blocks of 1024 integers in the FastLanes
// order, as Lance stores them.
//
// With words of T bits, a block is T rows of 1024/T lanes, so a row is always
// 128 bytes. Row r holds the values from position
//
//	128*(r%8) + 16*rowOrder[r/8]
//
// onwards. Packed, each lane is a stream of its T values, lowest bit first, and
// the lanes' words are interleaved into rows again. All lanes of a row share one
// shift, so the code treats a row as sixteen 64-bit words whatever T is, and
// masks off the bits that a shift carries from one lane into the next.
//
// Words are little-endian, like the machines that this module runs on.
package fastlanes

import "unsafe"

// BlockLen is the number of values in a block.
const BlockLen = 1024

// Word is the type of an unpacked value.
type Word interface {
	uint8 | uint16 | uint32 | uint64
}

const rowBytes = 128

type row = [rowBytes / 8]uint64

var rowOrder = [8]int{0, 4, 2, 6, 1, 5, 3, 7}

// PackedSize returns the bytes that a block takes at the given bits per value.
func PackedSize(width int) int { return rowBytes * width }

// Pack writes the low width bits of each value to dst[:PackedSize(width)].
// The width must not exceed that of T.
func Pack[T Word](dst []byte, src *[BlockLen]T, width int) {
	if width == 0 {
		return
	}
	bits, packed := wordBits[T](), rowsOf(dst, width)
	clear(packed)
	for r := range bits {
		values, word, shift := rowAt(src, r), r*width/bits, r*width%bits
		low := min(width, bits-shift)
		orShiftedLeft(&packed[word], values, uint(shift), laneMask[T](low))
		if low < width {
			shiftRight(&packed[word+1], values, uint(low), laneMask[T](width-low))
		}
	}
}

// Unpack reads a block from src[:PackedSize(width)]. The width must not exceed
// that of T.
func Unpack[T Word](dst *[BlockLen]T, src []byte, width int) {
	if width == 0 {
		clear(dst[:])
		return
	}
	bits, packed := wordBits[T](), rowsOf(src, width)
	for r := range bits {
		values, word, shift := rowAt(dst, r), r*width/bits, r*width%bits
		low := min(width, bits-shift)
		shiftRight(values, &packed[word], uint(shift), laneMask[T](low))
		if low < width {
			orShiftedLeft(values, &packed[word+1], uint(low), laneMask[T](width-low))
		}
	}
}

func wordBits[T Word]() int { return 8 * int(unsafe.Sizeof(T(0))) }

// laneMask has the low n bits of every lane set.
func laneMask[T Word](n int) uint64 {
	return ^uint64(0) / uint64(^T(0)) * (uint64(1)<<n - 1)
}

func rowsOf(packed []byte, width int) []row {
	_ = packed[PackedSize(width)-1]
	return unsafe.Slice((*row)(unsafe.Pointer(&packed[0])), width)
}

func rowAt[T Word](block *[BlockLen]T, r int) *row {
	return (*row)(unsafe.Pointer(&block[128*(r%8)+16*rowOrder[r/8]]))
}

// The two kernels are unrolled by hand, which the compiler does not do.

func shiftRight(dst, src *row, shift uint, mask uint64) {
	shift &= 63
	for i := 0; i < len(dst); i += 8 {
		d, s := (*[8]uint64)(dst[i:]), (*[8]uint64)(src[i:])
		d[0] = s[0] >> shift & mask
		d[1] = s[1] >> shift & mask
		d[2] = s[2] >> shift & mask
		d[3] = s[3] >> shift & mask
		d[4] = s[4] >> shift & mask
		d[5] = s[5] >> shift & mask
		d[6] = s[6] >> shift & mask
		d[7] = s[7] >> shift & mask
	}
}

func orShiftedLeft(dst, src *row, shift uint, mask uint64) {
	shift &= 63
	for i := 0; i < len(dst); i += 8 {
		d, s := (*[8]uint64)(dst[i:]), (*[8]uint64)(src[i:])
		d[0] |= s[0] & mask << shift
		d[1] |= s[1] & mask << shift
		d[2] |= s[2] & mask << shift
		d[3] |= s[3] & mask << shift
		d[4] |= s[4] & mask << shift
		d[5] |= s[5] & mask << shift
		d[6] |= s[6] & mask << shift
		d[7] |= s[7] & mask << shift
	}
}
