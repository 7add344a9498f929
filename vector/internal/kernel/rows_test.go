package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func randomRows(random *rand.Rand, n, dim int, floats bool) *Rows {
	r := NewRows(n, dim, floats)
	for i := range n {
		r.Set(i, normal(random, dim, 0, 80)) // which reaches both ends of an int8
	}
	return r
}

func randomIDs(random *rand.Rand, count, n int) []uint32 {
	ids := make([]uint32, count)
	for i := range ids {
		ids[i] = uint32(random.IntN(n))
	}
	return ids
}

func TestRowKernelsAgreeWithTheirTwins(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		n, dim, floats := 1+random.IntN(1<<(seed%11)), 1+random.IntN(200), seed%3 == 0
		r, ids := randomRows(random, n, dim, floats), randomIDs(random, 1+random.IntN(TileLanes), n)
		if !floats {
			got, want := make([]float32, len(ids)), make([]float32, len(ids))
			byteDots(r, ids[0], ids, got)
			byteDotsPlain(r, ids[0], ids, want)
			require.Equal(t, want, got, "seed %d", seed)
		}

		var got Tile
		got.Load(r, ids, r.Squares)
		want, all := Tile{words: make([]uint32, len(got.words)), own: got.own}, [TileLanes]uint32{}
		copy(all[:], ids)
		gatherPlain(want.words, r, &all)
		require.Equal(t, want.words, got.words, "seed %d", seed)

		first := random.IntN(n)
		got.Compare(r, first, n, r.Squares)
		bestMembersPlain(&want, r, first, r.Squares[first:])
		if !floats {
			require.Equal(t, want.best, got.best, "seed %d", seed)
		}
		for lane, id := range ids {
			for rank := range min(Kept, n-first) {
				member, score := got.Best(lane, rank)
				_, wantScore := want.Best(lane, rank)
				distance := make([]float32, 1)
				r.Distances(id, []uint32{uint32(first) + member}, distance)
				slack := float64(distance[0])/2000 + float64(r.Squares[id])/1e5
				require.InDelta(t, wantScore, score, slack, "seed %d", seed)
				require.InDelta(t, distance[0], score, slack, "seed %d", seed)
			}
		}
	}
}

func TestRowsRoundAndClamp(t *testing.T) {
	r := NewRows(2, 5, false)
	r.Set(0, []float32{-0.6, 0.4, 2.5, 1e9, float32(math.Inf(-1))})
	r.SetLevels(1, []byte{127, 128, 131, 255, 0})
	require.Equal(t, []int8{-1, 0, 3, 127, -128}, r.int8s(0)[:5])
	require.Equal(t, r.Bytes(0), r.Bytes(1))
	require.Equal(t, []float32{32523, 32523}, r.Squares)
}

func BenchmarkCompare(b *testing.B) {
	for _, floats := range []bool{false, true} {
		for _, dim := range []int{128, 768} {
			b.Run(fmt.Sprint(dim, " floats ", floats), func(b *testing.B) {
				random := rand.New(rand.NewPCG(1, 1))
				r, ids := randomRows(random, 96, dim, floats), randomIDs(random, TileLanes, 96)
				var tile Tile
				for b.Loop() {
					tile.Load(r, ids, r.Squares)
					tile.Compare(r, 0, r.Len(), r.Squares)
				}
				b.ReportMetric(float64(b.N*2*TileLanes*r.Len()*dim)/b.Elapsed().Seconds()/1e9, "GOPS")
			})
		}
	}
}

func BenchmarkDistances(b *testing.B) {
	for _, dim := range []int{128, 768} {
		b.Run(fmt.Sprint(dim), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 1))
			r, ids, out := randomRows(random, 200, dim, false), randomIDs(random, 50, 200), make([]float32, 50)
			for b.Loop() {
				r.Distances(0, ids, out)
			}
		})
	}
}
