package model

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/indexpb"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

func TestEveryQuantizerGivesBackNearlyWhatItEncoded(t *testing.T) {
	const rows, dim = 600, 8
	random, vectors := rand.New(rand.NewPCG(1, 2)), newMatrix(Float32, rows, dim)
	for i := range rows * dim {
		Float32.set(vectors.Data, i, random.Float64())
	}
	// Random points of this cube are 1.33 apart on average, squared.
	tolerances := map[string]float64{Flat: 0, SQ: 1e-4, PQ: 6e-3, RQ: 1e-4}
	for _, kind := range Kinds {
		m, space := &Model{Kind: kind, Metric: L2}, Space{Element: Float32, Dim: dim, Metric: L2}
		if m.Quantizer().Traits().HasCodebook {
			m.SubVectors = 4
		}
		require.NoError(t, Training{Space: space, Sample: sampleOf(vectors), Partitions: 2, Bits: 8, Threads: 1, Memory: 1 << 26}.Complete(t.Context(), m))
		require.NoError(t, m.Check())
		c, err := NewCoder(m, space)
		require.NoError(t, err)

		points, matches, codes := space.points(vectors), make([]kernel.Match, rows), make([]byte, rows*c.CodeBytes())
		require.NoError(t, c.Assign(t.Context(), points, matches, 1))
		if c.Verbatim() {
			copy(codes, vectors.Data)
		}
		c.Encode(codes, slices.Clone(points), matches)
		rotated := func(point []float32) []float32 {
			if kind == RQ {
				return c.AsSearched(point)
			}
			return point
		}
		decoded, total := make([]float32, dim), 0.0
		for r, match := range matches {
			c.Decode(decoded, codes[r*c.CodeBytes():][:c.CodeBytes()], match.Index)
			total += space.Distance(decoded, rotated(points[r*dim:][:dim]))
		}
		require.LessOrEqual(t, total/rows, tolerances[strings.Replace(kind, "hnsw_", "", 1)], kind)

		var details indexpb.VectorDetails
		says, buffers := m.Quantizer().Describe(m, &details)
		for _, other := range Kinds {
			require.Equal(t, QuantizerOf(other) == m.Quantizer(), QuantizerOf(other).Owns(&details))
		}
		back := &Model{Kind: kind, Metric: L2, Centroids: m.Centroids}
		require.NoError(t, m.Quantizer().Read(back, says, func(number int, into proto.Message) error {
			proto.Merge(into, buffers[number-2])
			return nil
		}))
		require.Equal(t, m.ID(), back.ID())
	}
}

func TestAModelIsTheSameOnAnyNumberOfThreads(t *testing.T) {
	const rows, dim = 3000, 32
	for element, metric := range map[Element]string{Float16: Dot, Float32: Cosine, Float64: L2} {
		random, vectors := rand.New(rand.NewPCG(1, 2)), newMatrix(element, rows, dim)
		for i := range rows * dim {
			element.set(vectors.Data, i, random.NormFloat64())
		}
		for kind, subVectors := range map[string]int{PQ: 4, SQ: 0} {
			var ids []string
			for _, threads := range []int{1, 3, 64} {
				m, space := &Model{Kind: kind, Metric: metric, SubVectors: subVectors}, Space{Element: element, Dim: dim, Metric: metric}
				training := Training{Space: space, Sample: sampleOf(vectors), Partitions: 10, Bits: 4, Threads: threads, Memory: 1 << 26}
				require.NoError(t, training.Complete(t.Context(), m))
				ids = append(ids, m.ID())
			}
			require.Len(t, slices.Compact(ids), 1, "%s by %s", kind, metric)
		}
	}
}
