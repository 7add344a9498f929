package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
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

func TestRowKernelsAgreeWithTheirTwins(t *testing.T) { eachSet(t, testRowKernels) }

func testRowKernels(t *testing.T) {
	var got Tile // which is used again, as callers do
	for seed := range uint64(132) {
		random := rand.New(rand.NewPCG(seed, 2))
		n, dim, floats := 1+random.IntN(1<<(seed%11)), 1+random.IntN(200), seed%3 == 0
		r, ids := randomRows(random, n, dim, floats), randomIDs(random, 1+random.IntN(TileLanes), n)
		if !floats {
			got, want := make([]float32, len(ids)), make([]float32, len(ids))
			byteDots(r, ids[0], ids, got)
			byteDotsPlain(r, ids[0], ids, want)
			require.Equal(t, want, got, "seed %d", seed)
		}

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

// Two products of -128 overflow an int16, and 1,024 of them the digits of a float32.
func TestTheEndsOfAnInt8AreExact(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for _, dim := range []int{1, 2, 63, 64, 65, 1025, 4099} {
			values, r := []float32{-128, 127, -127, 0, -1}, NewRows(5, dim, false)
			for i, v := range values {
				r.Set(i, slices.Repeat([]float32{v}, dim))
			}
			ids, dots := []uint32{0, 1, 2, 3, 4}, make([]float32, 5)
			var tile Tile
			tile.Load(r, ids, make([]float32, 5))
			for i, a := range values {
				r.Dots(uint32(i), ids, dots)
				tile.Compare(r, i, i+1, make([]float32, 5))
				for j, b := range values {
					want := a * b * float32(dim)
					require.Equal(t, want, dots[j], "%v by %v, dimension %d", a, b, dim)
					_, score := tile.Best(j, 0)
					require.Equal(t, math.Float32frombits(math.Float32bits(-2*want)&^(MaxMembers-1)), score, "%v by %v, dimension %d", a, b, dim)
				}
			}
		}
	})
}

func TestTheMostMembersAreNumbered(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		for _, floats := range []bool{false, true} {
			random := rand.New(rand.NewPCG(1, 7))
			r := randomRows(random, MaxMembers+3, 20, floats)
			var tile Tile
			ids := append(randomIDs(random, TileLanes-2, MaxMembers), 0, MaxMembers-1)
			for i := range ids {
				ids[i] += 3
			}
			tile.Load(r, ids, r.Squares)
			tile.Compare(r, 3, r.Len(), r.Squares)
			for lane, id := range ids {
				member, _ := tile.Best(lane, 0)
				require.Equal(t, id, member+3, "a row is nearest to itself")
			}
		}
	})
}

func benchmarkCompare(b *testing.B, floats bool) {
	eachSetAndDim(b, []int{128, 768}, func(b *testing.B, random *rand.Rand, dim int) {
		r, ids := randomRows(random, 96, dim, floats), randomIDs(random, TileLanes, 96)
		var tile Tile
		for b.Loop() {
			tile.Load(r, ids, r.Squares)
			tile.Compare(r, 0, r.Len(), r.Squares)
		}
		b.ReportMetric(float64(b.N*2*TileLanes*r.Len()*dim)/b.Elapsed().Seconds()/1e9, "GOPS")
	})
}

func BenchmarkCompareBytes(b *testing.B)  { benchmarkCompare(b, false) }
func BenchmarkCompareFloats(b *testing.B) { benchmarkCompare(b, true) }

func BenchmarkByteDistances(b *testing.B) {
	eachSetAndDim(b, []int{128, 768}, func(b *testing.B, random *rand.Rand, dim int) {
		r, ids, out := randomRows(random, 200, dim, false), randomIDs(random, 50, 200), make([]float32, 50)
		for b.Loop() {
			r.Distances(0, ids, out)
		}
	})
}
