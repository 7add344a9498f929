package writer

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/fastlanes"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

const (
	maxRun = 255
	// A survey looks at this many evenly spaced windows of a page.
	surveyWindows = 64
	surveyWindow  = 128
)

// survey holds estimates per value.
type survey struct {
	runs, packedBits float64
}

// eachWindow calls f with ranges that cover a short page, or sample a long one.
// It returns how many values they hold.
func eachWindow(n int, f func(start, end int)) (seen int) {
	for start := 0; start < n; start += max(surveyWindow, n/surveyWindows|1) {
		end := min(n, start+surveyWindow)
		f(start, end)
		seen += end - start
	}
	return seen
}

func surveyWords[T fastlanes.Word](words []T) survey {
	var changes, packedBits int
	seen := eachWindow(len(words), func(start, end int) {
		packedBits += widthOf(words[start:end]) * (end - start)
		for i := max(start, 1); i < end; i++ {
			if words[i] != words[i-1] {
				changes++
			}
		}
	})
	return survey{max(float64(changes)/float64(seen), 1.0/maxRun), float64(packedBits) / float64(seen)}
}

func widthOf[T fastlanes.Word](words []T) int {
	var a, b T
	for ; len(words) >= 8; words = words[8:] {
		a |= words[0] | words[1] | words[2] | words[3]
		b |= words[4] | words[5] | words[6] | words[7]
	}
	for _, w := range words {
		a |= w
	}
	return bits.Len64(uint64(a | b))
}

// chooseFixedCodec returns the best codec that needs no dictionary, and about how
// many bytes a value will take.
func chooseFixedCodec(v *values) (chunkCodec, float64) {
	if v.kind == fixed && v.dims == nil {
		switch v.size {
		case 1:
			return chooseWordCodec[uint8](v)
		case 2:
			return chooseWordCodec[uint16](v)
		case 4:
			return chooseWordCodec[uint32](v)
		case 8:
			return chooseWordCodec[uint64](v)
		}
	}
	return flatChunks{v}, float64(v.size)
}

func chooseWordCodec[T fastlanes.Word](v *values) (chunkCodec, float64) {
	words, size := arrow.GetData[T](v.data), float64(v.size)
	s := surveyWords(words)
	blocks := (v.n + fastlanes.BlockLen - 1) / fastlanes.BlockLen
	packed := s.packedBits / 8 * float64(blocks*fastlanes.BlockLen) / float64(v.n)
	switch runs := s.runs * (size + 1); {
	case runs < min(packed, size):
		return &runChunks[T]{words: words}, runs
	case packed < size:
		return packedChunks[T](words), packed
	}
	return flatChunks{v}, size
}

func bitsOf[T fastlanes.Word]() int { return 8 * int(unsafe.Sizeof(T(0))) }

// packedChunks makes chunks of one block: its width as one word, then the bits.
type packedChunks[T fastlanes.Word] []T

func (packedChunks[T]) describe() (*enc21pb.Codec, int) {
	return &enc21pb.Codec{Kind: &enc21pb.Codec_InlinePacking{InlinePacking: &enc21pb.InlinePacking{Bits: uint64(bitsOf[T]())}}}, 1
}

func (packedChunks[T]) count(int) int { return fastlanes.BlockLen }

func (words packedChunks[T]) write(c *chunk, start, end int) {
	width := widthOf(words[start:end])
	c.data = append(append(c.data, byte(width)), zeros[:bitsOf[T]()/8-1]...)
	c.data = appendBlock(c.data, words[start:end], width)
	c.endValues()
}

// appendBlock packs up to one block of words.
func appendBlock[T fastlanes.Word](dst []byte, words []T, width int) []byte {
	if len(words) < fastlanes.BlockLen {
		var padded [fastlanes.BlockLen]T
		copy(padded[:], words)
		words = padded[:]
	}
	dst, packed := extend(dst, fastlanes.PackedSize(width))
	fastlanes.Pack(packed, (*[fastlanes.BlockLen]T)(words), width)
	return dst
}

// runChunks makes chunks of two buffers: each run's value, and its length as a byte.
type runChunks[T fastlanes.Word] struct {
	words   []T
	lengths []byte
}

func (*runChunks[T]) describe() (*enc21pb.Codec, int) { return runLengthCodec(bitsOf[T]()), 2 }

// count is low enough for a chunk without any run to fit.
func (*runChunks[T]) count(int) int { return min(maxChunkValues, (16<<10)*8/bitsOf[T]()) }

func (r *runChunks[T]) write(c *chunk, start, end int) {
	c.data, r.lengths = appendRuns(c.data, r.lengths[:0], r.words[start:end])
	c.endValues()
	c.data = append(c.data, r.lengths...)
	c.endValues()
}

func appendRuns[T fastlanes.Word](dst, lengths []byte, words []T) (_, _ []byte) {
	for len(words) > 0 {
		n, limit := 1, min(len(words), maxRun)
		for n < limit && words[n] == words[0] {
			n++
		}
		dst, lengths, words = append(dst, arrow.GetBytes(words[:1])...), append(lengths, byte(n)), words[n:]
	}
	return dst, lengths
}

func flatCodec(bits int) *enc21pb.Codec {
	return &enc21pb.Codec{Kind: &enc21pb.Codec_Flat{Flat: &enc21pb.Flat{Bits: uint64(bits)}}}
}

func runLengthCodec(bits int) *enc21pb.Codec {
	return &enc21pb.Codec{Kind: &enc21pb.Codec_RunLength{RunLength: &enc21pb.RunLength{Values: flatCodec(bits), Lengths: flatCodec(8)}}}
}
