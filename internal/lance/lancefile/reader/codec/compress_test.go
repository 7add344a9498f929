package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/lancefile/reader/collect"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func decompressed(decompress func(*collect.Builder, []byte) error, src []byte, limit int64) (data []byte, err error) {
	arena := collect.NewArena(memory.DefaultAllocator, limit)
	err = arena.Run(func() error {
		dst := arena.Borrow()
		defer func() { data = dst.Data() }()
		return decompress(dst, src)
	})
	return data, err
}

func TestClaimedSizesAreNotTrusted(t *testing.T) {
	noise := make([]byte, 256<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	claim := func(size uint64, content []byte) []byte {
		return zstd.EncodeTo(binary.LittleEndian.AppendUint64(nil, size), content)
	}
	for cause, src := range map[string][]byte{
		"no plausible size":                   claim(1<<30, noise[:10]),
		"holds 262144 bytes, not 4294967296":  claim(maxZstdSize, noise),
		"4294967297 bytes, and the limit is ": claim(maxZstdSize+1, noise),
	} {
		alloclimit.Refused(t, cause, func() error {
			_, err := decompressed(decompressZstd, src, 16<<30)
			return err
		})
	}
	alloclimit.Refused(t, "no plausible size", func() error {
		_, err := decompressed(decompressLZ4, append([]byte{0, 0, 0, 0x40}, noise...), 16<<30)
		return err
	})

	large := bytes.Repeat(noise, maxZstdOnTrust/len(noise)+1)
	src := claim(uint64(len(large)), large)
	got, err := decompressed(decompressZstd, src, 16<<30)
	require.NoError(t, err)
	require.True(t, bytes.Equal(large, got))
	alloclimit.Refused(t, "that one read may take", func() error {
		_, err := decompressed(decompressZstd, src, 1<<20)
		return err
	})
}
