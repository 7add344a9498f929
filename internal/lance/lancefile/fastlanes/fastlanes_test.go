package fastlanes

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// packBitByBit follows the layout's definition literally.
func packBitByBit[T Word](src *[BlockLen]T, width int) []byte {
	bits := wordBits[T]()
	lanes := BlockLen / bits
	out := make([]byte, PackedSize(width))
	for lane := range lanes {
		for streamBit := range bits * width {
			r := streamBit / width
			value := src[128*(r%8)+16*rowOrder[r/8]+lane]
			at := (streamBit/bits*lanes+lane)*bits + streamBit%bits
			out[at/8] |= byte(value>>(streamBit%width)&1) << (at % 8)
		}
	}
	return out
}

func testEveryWidth[T Word](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := 0; width <= wordBits[T](); width++ {
		var values, want, got [BlockLen]T
		for i := range values {
			values[i], got[i] = T(random.Uint64()), ^T(0)
			want[i] = values[i] & T(uint64(1)<<width-1)
		}
		unaligned := make([]byte, PackedSize(width)+1)[1:]
		Pack(unaligned, &values, width)
		require.Equal(t, packBitByBit(&values, width), unaligned, "width %d", width)
		Unpack(&got, unaligned, width)
		require.Equal(t, want, got, "width %d", width)
	}
}

func TestEveryWidth(t *testing.T) {
	t.Run("8", testEveryWidth[uint8])
	t.Run("16", testEveryWidth[uint16])
	t.Run("32", testEveryWidth[uint32])
	t.Run("64", testEveryWidth[uint64])
}

func BenchmarkUnpack64(b *testing.B) {
	var values [BlockLen]uint64
	packed := make([]byte, PackedSize(27))
	b.SetBytes(8 * BlockLen)
	for b.Loop() {
		Unpack(&values, packed, 27)
	}
}

func BenchmarkPack64(b *testing.B) {
	var values [BlockLen]uint64
	packed := make([]byte, PackedSize(27))
	b.SetBytes(8 * BlockLen)
	for b.Loop() {
		Pack(packed, &values, 27)
	}
}
