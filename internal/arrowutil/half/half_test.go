package half_test

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/half"
)

func TestEveryValueAndEveryTie(t *testing.T) {
	const infinity = 0x7c00
	require.Equal(t, float32(0x1p-24), half.Float32(float16.FromBits(1)))
	require.Equal(t, float32(65504), half.Float32(float16.FromBits(infinity-1)))
	for _, sign := range []uint16{0, 1 << 15} {
		for bits := sign; bits < sign|(infinity-1); bits++ {
			v, next := float64(half.Float32(float16.FromBits(bits))), float64(half.Float32(float16.FromBits(bits+1)))
			tie := (v + next) / 2
			for x, want := range map[float64]uint16{v: bits, math.Nextafter(tie, v): bits, tie: bits + bits&1, math.Nextafter(tie, next): bits + 1} {
				if n, fits := half.Nearest(x); !fits || n.Uint16() != want {
					t.Fatalf("%g became %#x, not %#x", x, n.Uint16(), want)
				}
			}
		}
	}
}

func TestTheEndsOfTheRange(t *testing.T) {
	for v, want := range map[float64]uint16{65519.9: 0x7bff, math.Inf(-1): 0xfc00, math.NaN(): 0x7e00, -1e-300: 0x8000} {
		n, fits := half.Nearest(v)
		require.True(t, fits, v)
		require.Equal(t, want, n.Uint16(), v)
	}
	_, fits := half.Nearest(-65520)
	require.False(t, fits)
}
