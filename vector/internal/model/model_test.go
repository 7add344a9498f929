package model

import (
	"context"
	"encoding/binary"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

func counting(e Element, rows, cols int) Matrix {
	m := newMatrix(e, rows, cols)
	for i := range rows * cols {
		e.set(m.Data, i, float64(i)/4)
	}
	return m
}

func sampleOf(vectors Matrix) Sample {
	return Sample{Count: vectors.Rows, Read: func(into []byte, first int) error {
		copy(into, vectors.Data[vectors.Element.size(first*vectors.Cols):])
		return nil
	}}
}

// The golden file was stored by format 1, and must stay readable.
func TestStoredModel(t *testing.T) {
	want := &Model{Kind: PQ, Metric: Cosine, Centroids: counting(Float16, 3, 4), Codebook: counting(Float16, 16, 4), SubVectors: 2}
	written, err := want.Marshal()
	require.NoError(t, err)
	golden, err := os.ReadFile("testdata/format1.model")
	require.NoError(t, err)
	require.Equal(t, golden, written)
	got, err := Unmarshal(golden)
	require.NoError(t, err)
	require.Equal(t, want, got)

	for i := range golden {
		damaged := slices.Clone(golden)
		damaged[i] ^= 2
		_, err := Unmarshal(damaged)
		require.Error(t, err, "byte %d", i)
		_, err = Unmarshal(golden[:i])
		require.Error(t, err, "length %d", i)
	}
	golden[len(magic)] = 2
	_, err = Unmarshal(golden)
	require.ErrorContains(t, err, "format 2")
}

func TestStoredRotation(t *testing.T) {
	want := &Model{Kind: RQ, Metric: Dot, Centroids: counting(Float32, 2, 8), Rotation: []byte{1, 2, 254, 255}, RabitBits: 5}
	written, err := want.Marshal()
	require.NoError(t, err)
	golden, err := os.ReadFile("testdata/format1-rq.model")
	require.NoError(t, err)
	require.Equal(t, golden, written)
	got, err := Unmarshal(golden)
	require.NoError(t, err)
	require.Equal(t, want.ID(), got.ID())
	require.Equal(t, want.Rotation, got.Rotation)
}

func TestHalves(t *testing.T) {
	for bits, v := range halves() {
		if wide := float64(v); !math.IsNaN(wide) && !math.IsInf(wide, 0) {
			require.Equal(t, uint16(bits), toHalf(wide))
			require.Equal(t, uint16(bits), toHalf(wide*(1-1.0/(1<<13))))
		}
	}
	for bits, v := range map[uint16]float64{0x3c00: 1, 0xc100: -2.5, 0x0001: 1.0 / (1 << 24), 0x7bff: 65504} {
		require.Equal(t, v, float64(halves()[bits]))
	}
	require.Equal(t, uint16(0x7bff), toHalf(1e9))
}

func TestCosineOfFloat64AtAnyMagnitude(t *testing.T) {
	for _, scale := range []float64{1e-300, 1, 1e300} {
		vector, point := make([]byte, 16), make([]float32, 2)
		Float64.set(vector, 0, 3*scale)
		Float64.set(vector, 1, -4*scale)
		require.Empty(t, Space{Element: Float64, Dim: 2, Metric: Cosine}.Load(point, vector))
		require.InDeltaSlice(t, []float32{0.6, -0.8}, point, 1e-6)
	}
}

// fuse is a context that ends once it has been asked so many times whether it has.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestATreeOfCentroidsIsGivenUpAndMadeAgain(t *testing.T) {
	const partitions = 4100
	coder, err := NewCoder(&Model{Kind: Flat, Metric: L2, Centroids: counting(Float32, partitions, 2)}, Space{Element: Float32, Dim: 2})
	require.NoError(t, err)
	for _, left := range []int{0, 1, 30} {
		ctx := &fuse{t.Context(), left}
		_, err := coder.Finder(ctx, 1)
		require.ErrorIs(t, err, context.Canceled)
		require.Greater(t, ctx.left, -20, "the work went on")
	}
	matches := make([]kernel.Match, 1)
	require.NoError(t, coder.Assign(t.Context(), coder.Centroid(partitions-1), matches, 1))
	require.Equal(t, partitions-1, matches[0].Index)
}

func TestACodebookIsGivenUpWithinASubVector(t *testing.T) {
	vectors := counting(Float32, 2000, 2)
	m := &Model{Kind: PQ, Metric: Dot, Centroids: counting(Float32, 1, 2), SubVectors: 1}
	training := Training{Space: Space{Element: Float32, Dim: 2, Metric: Dot}, Bits: 4, Threads: 1, Memory: 1 << 20}
	training.Sample = sampleOf(vectors)
	require.ErrorIs(t, training.Complete(&fuse{t.Context(), 10}, m), context.Canceled)
}

// FuzzModel mends the checksum, to get past it.
func FuzzModel(f *testing.F) {
	golden, err := os.ReadFile("testdata/format1.model")
	require.NoError(f, err)
	f.Add(golden[:len(golden)-sumSize])
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Unmarshal(binary.LittleEndian.AppendUint64(slices.Clip(data), xxh3.Hash(data)))
		if err != nil {
			return
		}
		coder, err := NewCoder(m, Space{Element: Float16, Dim: 4, Metric: m.Metric})
		if err == nil {
			points, matches := []float32{1, 0, 0, 0}, make([]kernel.Match, 1)
			require.NoError(t, coder.Assign(t.Context(), points, matches, 1))
			coder.Encode(make([]byte, coder.CodeBytes()), points, matches)
			require.Less(t, matches[0].Index, m.Centroids.Rows)
		}
	})
}

func FuzzNPY(f *testing.F) {
	header := "{'descr': '<f2', 'fortran_order': False, 'shape': (1, 2), }"
	f.Add([]byte(npyMagic + "\x01\x00" + string([]byte{byte(len(header)), 0}) + header + "\x00\x3c\x00\x40"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, column := &Model{Kind: Flat, Metric: L2}, Space{Element: Float32, Dim: 2}
		if m.SetCentroids(data, column) == nil {
			require.NoError(t, m.Check())
		}
		if m.SetCodebook(data, column) == nil {
			require.NoError(t, m.Codebook.check())
		}
	})
}
