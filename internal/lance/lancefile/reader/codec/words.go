package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fastlanes"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// words is a codec of 1, 2, 4 or 8-byte values that decodes a run as a whole.
type words struct {
	width, buffers int
	expand         func(dst []byte, buffers [][]byte) error
	// count, if set, is [TrueCount].
	count func(data []byte, declared int) int
}

func (w words) Buffers() int { return w.buffers }

// No codec gets more than a block of words out of a byte, except by packing them
// to no bits at all, which Lance does only to the levels of a chunk.
const maxWordsFromNothing = 2 * countWrap

func (w words) Decode(out *collect.Builder, run Run) error {
	if run.Len > maxWordsFromNothing+fastlanes.BlockLen*len(run.Buffers[0]) {
		return errShort
	}
	if len(run.Picks) == 1 && int(run.Picks[0].Len()) == run.Len {
		return w.expand(out.Extend(run.Len, w.width), run.Buffers)
	}
	scratch := out.Arena().Borrow()
	defer out.Arena().Return(scratch)
	all := scratch.Extend(collect.Times(run.Len, w.width), 1)
	if err := w.expand(all, run.Buffers); err != nil {
		return err
	}
	run.Buffers[0] = all
	return flat{8 * w.width}.Decode(out, run)
}

// countWrap is where the 16-bit count of a chunk's levels overflows.
const countWrap = 1 << 16

// TrueCount returns the number of levels in a block. Some released writers let
// the declared count overflow, which the block's own content gives away.
func TrueCount(c Chunk, data []byte, declared int) int {
	if w, ok := c.(words); ok && w.count != nil {
		return w.count(data, declared)
	}
	return declared
}

// kernels are the loops for one word type.
type kernels struct {
	unpack func(dst, packed []byte, bits int)
	fill   func(dst, values, lengths []byte) (filled bool)
}

func kernelsFor(bits uint64) (kernels, error) {
	switch bits {
	case 8:
		return kernels{unpack[uint8], fillRuns[uint8]}, nil
	case 16:
		return kernels{unpack[uint16], fillRuns[uint16]}, nil
	case 32:
		return kernels{unpack[uint32], fillRuns[uint32]}, nil
	case 64:
		return kernels{unpack[uint64], fillRuns[uint64]}, nil
	}
	return kernels{}, fmt.Errorf("packed words of %d bits are not supported", bits)
}

// unpack fills dst, which holds at most one block.
func unpack[T fastlanes.Word](dst, packed []byte, bits int) {
	values := collect.View[T](dst)
	if len(values) == fastlanes.BlockLen {
		fastlanes.Unpack((*[fastlanes.BlockLen]T)(values), packed, bits)
		return
	}
	var block [fastlanes.BlockLen]T
	fastlanes.Unpack(&block, packed, bits)
	copy(values, block[:])
}

// newInlinePacking decodes FastLanes blocks that each start with a word giving
// their bits per value. The last block is padded.
func newInlinePacking(p *enc21pb.InlinePacking) (Chunk, error) {
	k, err := kernelsFor(p.GetBits())
	if p.GetCompression().GetScheme() != enc21pb.Compression_NONE {
		err = errors.New("compression inside bit-packing is not supported")
	}
	width := int(p.GetBits() / 8)
	expand := func(dst []byte, buffers [][]byte) error {
		for src := buffers[0]; len(dst) > 0; {
			if len(src) < width {
				return errShort
			}
			bits := Uint(src[:width])
			if bits > uint64(8*width) || len(src) < width+fastlanes.PackedSize(int(bits)) {
				return fmt.Errorf("a block of %d bytes cannot hold values packed to %d bits", len(src), bits)
			}
			n := min(len(dst), fastlanes.BlockLen*width)
			k.unpack(dst[:n], src[width:], int(bits))
			dst, src = dst[n:], src[width+fastlanes.PackedSize(int(bits)):]
		}
		return nil
	}
	return words{width: width, buffers: 1, expand: expand}, err
}

// newOutOfLinePacking decodes FastLanes blocks of one width. A last, partial block
// is either padded or left unpacked, and only the buffer's length tells which.
func newOutOfLinePacking(p *enc21pb.OutOfLinePacking) (Chunk, error) {
	k, err := kernelsFor(p.GetBits())
	packed := p.GetPacked().GetFlat()
	if packed == nil || packed.Bits > p.GetBits() {
		return nil, errors.New("bit-packing has no valid width")
	}
	width, bits := int(p.GetBits()/8), int(packed.Bits)
	blockSize := fastlanes.PackedSize(bits)
	expand := func(dst []byte, buffers [][]byte) error {
		for src := buffers[0]; len(dst) > 0; src = src[blockSize:] {
			n := min(len(dst), fastlanes.BlockLen*width)
			if n < fastlanes.BlockLen*width && len(src) == n {
				copy(dst, src)
				break
			}
			if len(src) < blockSize {
				return errShort
			}
			k.unpack(dst[:n], src, bits)
			dst = dst[n:]
		}
		return nil
	}
	count := func(data []byte, n int) int {
		for bits > 0 && (n+countWrap)/fastlanes.BlockLen*blockSize <= len(data) {
			n += countWrap
		}
		return n
	}
	return words{width: width, buffers: 1, expand: expand, count: count}, err
}

// newRuns decodes run-length encoding: a buffer of values, and one of their 8-bit
// repeat counts. A block frames the two as: u64 size of the values, values, counts.
func newRuns(r *enc21pb.RunLength, framed bool) (Chunk, error) {
	if r.GetLengths().GetFlat().GetBits() != 8 {
		return nil, errors.New("run lengths other than flat bytes are not supported")
	}
	bits := r.GetValues().GetFlat().GetBits()
	k, err := kernelsFor(bits)
	w := words{width: int(bits / 8), buffers: 2}
	w.expand = func(dst []byte, buffers [][]byte) error {
		values, lengths := buffers[0], buffers[len(buffers)-1]
		if framed {
			values, lengths = unframeRuns(values)
		}
		if !k.fill(dst, values, lengths) {
			return errShort
		}
		return nil
	}
	if framed {
		w.buffers, w.count = 1, countRuns
	}
	return w, err
}

func unframeRuns(data []byte) (values, lengths []byte) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
		return nil, nil
	}
	size := binary.LittleEndian.Uint64(data)
	return data[8:][:size], data[8:][size:]
}

func countRuns(data []byte, declared int) int {
	_, lengths := unframeRuns(data)
	sum := 0
	for _, n := range lengths {
		sum += int(n)
	}
	if sum%countWrap == declared {
		return sum
	}
	return declared
}

// fillRuns lets the last run reach past dst, as Lance's writer does.
func fillRuns[T fastlanes.Word](dst, values, lengths []byte) bool {
	out, in := collect.View[T](dst), collect.View[T](values)
	for i, value := range in[:min(len(in), len(lengths))] {
		run := out[:min(len(out), int(lengths[i]))]
		for j := range run {
			run[j] = value
		}
		out = out[len(run):]
	}
	return len(out) == 0
}

// newByteSplit decodes the first bytes of all values, then their second bytes, and so on.
func newByteSplit(s *enc21pb.ByteSplit) (Chunk, error) {
	bits, err := flatBits(s.GetValues())
	if err == nil && bits != 32 && bits != 64 {
		err = fmt.Errorf("a byte-stream split of %d-bit values is not supported", bits)
	}
	width := bits / 8
	expand := func(dst []byte, buffers [][]byte) error {
		src, n := buffers[0], len(dst)/width
		if len(src) != len(dst) {
			return fmt.Errorf("a byte-stream split has %d bytes, not %d", len(src), len(dst))
		}
		for half := 0; half < width; half += 4 {
			a, b, c, d := src[half*n:][:n], src[(half+1)*n:][:n], src[(half+2)*n:][:n], src[(half+3)*n:][:n]
			for i := range a {
				binary.LittleEndian.PutUint32(dst[i*width+half:], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
			}
		}
		return nil
	}
	return words{width: width, buffers: 1, expand: expand}, err
}

// Uint reads a little-endian integer of up to 8 bytes.
func Uint(data []byte) (value uint64) {
	switch len(data) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	}
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}
