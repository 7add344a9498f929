package posting

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

var le = binary.LittleEndian

// appendGroup packs 128 values: a byte for their width in bits, then four lanes whose
// 32-bit words alternate. Value i is in lane i mod 4.
func appendGroup(dst []byte, values *[BlockSize]uint32) []byte {
	var all uint32
	for i := 0; i < BlockSize; i += 4 {
		all |= values[i] | values[i+1] | values[i+2] | values[i+3]
	}
	width := uint(bits.Len32(all))
	dst = append(slices.Grow(dst, 1+16*int(width)), byte(width))
	out := dst[len(dst):][:16*width]
	var a, b, c, d uint64
	var filled uint
	for i := 0; i < BlockSize; i += 4 {
		shift := filled & 31
		a, b = a|uint64(values[i])<<shift, b|uint64(values[i+1])<<shift
		c, d = c|uint64(values[i+2])<<shift, d|uint64(values[i+3])<<shift
		if filled += width; filled >= 32 {
			le.PutUint64(out[8:], c&0xffffffff|d<<32)
			le.PutUint64(out, a&0xffffffff|b<<32)
			a, b, c, d, filled, out = a>>32, b>>32, c>>32, d>>32, filled-32, out[16:]
		}
	}
	return dst[:len(dst)+16*int(width)]
}

// source reads stored bytes. Past their end it gives zeros, and notes that.
type source struct {
	data []byte
	bad  bool
}

func (s *source) take(n int) []byte {
	if len(s.data) < n {
		s.bad = true
		return make([]byte, n)
	}
	taken := s.data[:n]
	s.data = s.data[n:]
	return taken
}

// usedUp reports whether exactly all bytes have been read.
func (s *source) usedUp() bool { return !s.bad && len(s.data) == 0 }

func (s *source) varints(values []uint32) {
	for i := range values {
		value, n := binary.Uvarint(s.data)
		s.bad = s.bad || n <= 0 || value>>32 != 0
		values[i], s.data = uint32(value), s.data[max(n, 0):]
	}
}

// group undoes [appendGroup].
func (s *source) group(values *[BlockSize]uint32) {
	width := uint(s.take(1)[0])
	if width > 32 {
		s.bad, width = true, 0
	}
	in, mask := s.take(16*int(width)), uint64(1)<<width-1
	var a, b, c, d uint64
	var filled uint
	for i := 0; i < BlockSize; i += 4 {
		if filled < width {
			low, high := le.Uint64(in), le.Uint64(in[8:])
			a, b, c, d = a|low&0xffffffff<<filled, b|low>>32<<filled, c|high&0xffffffff<<filled, d|high>>32<<filled
			filled, in = filled+32, in[16:]
		}
		values[i], values[i+1], values[i+2], values[i+3] = uint32(a&mask), uint32(b&mask), uint32(c&mask), uint32(d&mask)
		a, b, c, d, filled = a>>width, b>>width, c>>width, d>>width, filled-width
	}
}

func appendVarints(dst []byte, values []uint32) []byte {
	for _, value := range values {
		dst = binary.AppendUvarint(dst, uint64(value))
	}
	return dst
}
