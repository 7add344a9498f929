package writer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/lancebeam/lancebeam/internal/lance/pb/enc21pb"
)

// compression is what a field's metadata asks for.
type compression struct {
	// chosen says that the writer is not to choose by itself.
	chosen bool
	scheme enc21pb.Compression_Scheme
	level  zstd.EncoderLevel
}

// compressionOf takes the setting that is nearest to a column.
func compressionOf(path []step) compression {
	for _, s := range slices.Backward(path) {
		scheme, known := enc21pb.Compression_Scheme_value[strings.ToUpper(s.field.Metadata["lance-encoding:compression"])]
		if !known {
			continue // fsst is the writer's own choice too
		}
		c := compression{true, enc21pb.Compression_Scheme(scheme), zstd.SpeedDefault}
		if level, err := strconv.Atoi(s.field.Metadata["lance-encoding:compression-level"]); err == nil && level != 0 {
			c.level = zstd.EncoderLevelFromZstd(level)
		}
		return c
	}
	return compression{}
}

// appendTo adds the size of src, as a u64 for ZSTD and a u32 for LZ4, and then src compressed.
func (c compression) appendTo(dst, src []byte) []byte {
	if c.scheme == enc21pb.Compression_ZSTD {
		return zstdEncoders[c.level]().EncodeAll(src, le.AppendUint64(dst, uint64(len(src))))
	}
	dst, block := extend(le.AppendUint32(dst, uint32(len(src))), lz4.CompressBlockBound(len(src)))
	n, _ := lz4.CompressBlock(src, block, nil) // which cannot fail with that much room
	return dst[:len(dst)-len(block)+n]
}

// each compresses variable values one by one into out.
func (c compression) each(out, v *values) *values {
	out.clear(v.shape)
	for out.n = 0; out.n < v.n; out.n++ {
		out.data = c.appendTo(out.data, v.at(out.n))
		out.offsets = append(out.offsets, uint32(len(out.data)))
	}
	return out
}

// chunks compresses what a codec of one buffer writes, if a scheme is asked for.
func (c compression) chunks(inner chunkCodec) chunkCodec {
	if _, buffers := inner.describe(); c.scheme == enc21pb.Compression_NONE || buffers != 1 {
		return inner
	}
	return &compressedChunks{chunkCodec: inner, compression: c}
}

type compressedChunks struct {
	chunkCodec
	compression compression
	plain       chunk
}

func (c *compressedChunks) describe() (*enc21pb.Codec, int) {
	inner, buffers := c.chunkCodec.describe()
	return compressedCodec(c.compression.scheme, inner), buffers
}

func (c *compressedChunks) write(out *chunk, start, end int) {
	c.plain = chunk{data: c.plain.data[:0], wide: true}
	c.plain.begin(0, 0, 1)
	sizeAt, first := c.plain.header, c.plain.buffer
	c.chunkCodec.write(&c.plain, start, end)
	out.data = c.compression.appendTo(out.data, c.plain.data[first:][:le.Uint32(c.plain.data[sizeAt:])])
	out.endValues()
}
