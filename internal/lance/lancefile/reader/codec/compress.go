package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// Decompressor returns a function that appends a buffer's content to a builder of bytes.
func Decompressor(scheme enc21pb.Compression_Scheme) (func(dst *collect.Builder, src []byte) error, error) {
	switch scheme {
	case enc21pb.Compression_LZ4:
		return decompressLZ4, nil
	case enc21pb.Compression_ZSTD:
		return decompressZstd, nil
	}
	return nil, fmt.Errorf("compression scheme %v is not supported", scheme)
}

// No valid input expands by more than these factors.
const (
	maxLZ4Ratio  = 255
	maxZstdRatio = 1 << 15
)

// claimedSize checks the size that stands before the compressed bytes.
func claimedSize(src []byte, prefix, maxRatio int) (int, error) {
	if len(src) < prefix || Uint(src[:prefix]) > uint64(len(src)*maxRatio) {
		return 0, fmt.Errorf("a compressed buffer of %d bytes has no plausible size", len(src))
	}
	return int(Uint(src[:prefix])), nil
}

func checkDecompressed(scheme string, got, want int, err error) error {
	if err == nil && got != want {
		err = fmt.Errorf("it holds %d bytes, not %d", got, want)
	}
	if err != nil {
		return fmt.Errorf("corrupt %s buffer: %w", scheme, err)
	}
	return nil
}

// decompressLZ4 reads a u32 size and one raw block.
func decompressLZ4(dst *collect.Builder, src []byte) error {
	size, err := claimedSize(src, 4, maxLZ4Ratio)
	if err != nil || size == 0 {
		return err
	}
	n, err := lz4.UncompressBlock(src[4:], dst.Extend(size, 1))
	return checkDecompressed("LZ4", n, size, err)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

const (
	zstdMagic = 0xfd2fb528
	// With this much room to overshoot, the decoder copies in wide strides.
	zstdSlack     = 32
	maxZstdWindow = 1 << 27
	// maxZstdOnTrust is the most that is allocated on the strength of a stored size.
	maxZstdOnTrust = 64 << 20
	// maxZstdSize is what LZ4's sizes can express.
	maxZstdSize = 1 << 32
)

// decompressZstd reads a u64 size and a frame. Older files have the frame alone.
func decompressZstd(dst *collect.Builder, src []byte) error {
	if len(src) >= 4 && binary.LittleEndian.Uint32(src) == zstdMagic {
		_, err := decompressZstdStream(dst, src, maxZstdSize)
		return err
	}
	size, err := claimedSize(src, 8, maxZstdRatio)
	decoder, setupErr := zstdDecoder()
	if err != nil || setupErr != nil {
		return errors.Join(err, setupErr)
	}
	if size > maxZstdSize {
		return fmt.Errorf("a compressed buffer claims %d bytes, and the limit is %d", size, maxZstdSize)
	} else if size > maxZstdOnTrust {
		n, err := decompressZstdStream(dst, src[8:], size)
		return cmp.Or(err, checkDecompressed("Zstandard", n, size, nil))
	}
	got, err := decoder.DecodeAll(src[8:], dst.Spare(size + zstdSlack)[:0:size+zstdSlack])
	if out := dst.Extend(size, 1); len(got) == size && size > 0 && &got[0] != &out[0] {
		copy(out, got)
	}
	return checkDecompressed("Zstandard", len(got), size, err)
}

// decompressZstdStream allocates only as the content comes, and returns its size.
func decompressZstdStream(dst *collect.Builder, src []byte, limit int) (size int, _ error) {
	stream, err := zstd.NewReader(bytes.NewReader(src), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	for err == nil {
		var n int
		n, err = stream.Read(dst.Spare(len(src)))
		dst.Extend(n, 1)
		if size += n; size > limit {
			err = fmt.Errorf("it holds more than %d bytes", limit)
		}
	}
	if errors.Is(err, io.EOF) {
		return size, nil
	}
	return 0, checkDecompressed("Zstandard", 0, 0, err)
}

// compressed wraps the first buffer of another codec.
type compressed struct {
	decompress func(dst *collect.Builder, src []byte) error
	inner      Chunk
}

func newCompressed(c *enc21pb.Compressed, newInner func(*enc21pb.Codec) (Chunk, error)) (Chunk, error) {
	decompress, err := Decompressor(c.GetCompression().GetScheme())
	if err != nil {
		return nil, err
	}
	inner, err := newInner(c.Values)
	if err == nil && inner.Buffers() == 0 {
		err = unsupported(c.Values)
	}
	return compressed{decompress, inner}, err
}

func (c compressed) Buffers() int { return c.inner.Buffers() }

func (c compressed) Decode(out *collect.Builder, run Run) error {
	scratch := out.Arena().Borrow()
	defer out.Arena().Return(scratch)
	if err := c.decompress(scratch, run.Buffers[0]); err != nil {
		return err
	}
	run.Buffers[0] = scratch.Data()
	return c.inner.Decode(out, run)
}
