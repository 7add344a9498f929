// Package short copies short strings without a branch on their length, which a processor cannot predict.
package short

import "unsafe"

// Bytes is what [Copy] moves, whatever the length.
const Bytes = 48

// Copy is the built-in one for slices that do not overlap, where dst is long enough. If both
// have the capacity, it may overwrite dst up to its first [Bytes].
func Copy(dst, src []byte) {
	if len(src) > Bytes || min(cap(dst), cap(src)) < Bytes {
		copy(dst, src)
		return
	}
	// The compiler would make a call of any larger block.
	to, from := (*[3][16]byte)(unsafe.Pointer(unsafe.SliceData(dst))), (*[3][16]byte)(unsafe.Pointer(unsafe.SliceData(src)))
	to[0] = from[0]
	to[1] = from[1]
	to[2] = from[2]
}
