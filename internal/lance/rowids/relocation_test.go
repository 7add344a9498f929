package rowids

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
)

func TestARelocationAgreesWithMovingEachRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var group Group
		var live []uint64
		deleted, physical := map[uint32]*roaring.Bitmap{}, map[uint32]uint32{}
		for id := range uint32(1 + random.IntN(4)) {
			id *= 1 + 1000*uint32(len(live)%2) // close together, and far apart
			if _, taken := physical[id]; taken {
				continue
			}
			deleted[id], physical[id] = roaring.New(), 1+random.Uint32N(200)
			before, share := len(live), random.Float64()
			for offset := range physical[id] {
				if random.Float64() < share {
					deleted[id].Add(offset)
				} else {
					live = append(live, Address(id, offset))
				}
			}
			group.Before = append(group.Before, Member{id, int64(len(live) - before)})
		}
		want := map[uint64]uint64{}
		for id := uint32(9000); len(live) > 0; id++ {
			rows := 1 + random.IntN(len(live))
			for offset, old := range live[:rows] {
				want[old] = Address(id, uint32(offset))
			}
			group.After, live = append(group.After, Member{id, int64(rows)}), live[rows:]
		}

		r := NewRelocation([]Group{group}, func(id uint32) *roaring.Bitmap { return deleted[id] })
		require.Nil(t, r.Fragment(8000))
		for id, rows := range physical {
			start := random.Uint32N(rows)
			var inRange, fromRanges []uint64
			for offset := range rows {
				got, isLive := r.Fragment(id).Address(offset)
				if require.Equal(t, !deleted[id].Contains(offset), isLive); !isLive {
					continue
				}
				if require.Equal(t, want[Address(id, offset)], got); offset >= start {
					inRange = append(inRange, got)
				}
			}
			for from, to := range r.Ranges(Address(id, start), Address(id, rows)) {
				for ; from < to; from++ {
					fromRanges = append(fromRanges, from)
				}
			}
			require.Equal(t, inRange, fromRanges)
		}
	}
}

func TestEncodedRowIDsDecodeAndStaySmall(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var ids []uint64
		var data []byte
		for range 1 + random.IntN(5) {
			next, first := random.Uint64N(1<<random.IntN(50)), len(ids)
			gap, chance := 1+random.Uint64N(1<<random.IntN(10)), math.Pow(random.Float64(), 4)
			for range 1 + random.IntN(1<<random.IntN(12)) {
				if ids, next = append(ids, next), next+1; random.Float64() < chance {
					next += random.Uint64N(gap + 1)
				}
			}
			if random.IntN(4) == 0 {
				random.Shuffle(len(ids)-first, func(i, j int) { ids[first+i], ids[first+j] = ids[first+j], ids[first+i] })
			}
			more, err := Encode(ids[first:])
			require.NoError(t, err)
			data = append(data, more...)
		}
		sequence, err := Decode(data)
		require.NoError(t, err)
		got := make([]uint64, sequence.Len())
		sequence.Fill(got, 0)
		require.Equal(t, ids, got)
	}

	var mostRows []uint64
	for id := range uint64(100_000) {
		if id%10 != 0 {
			mostRows = append(mostRows, id)
		}
	}
	data, err := Encode(mostRows)
	require.NoError(t, err)
	require.Less(t, len(data), 100_000/8+32)
}

func TestRowVersionsAreTakenAtOffsets(t *testing.T) {
	var all, taken, want VersionRuns
	all.Append([]uint64{1, 1, 5, 5, 5, 1, 7})
	taken.AppendFrom(&all, roaring.BitmapOf(1, 5, 6))
	want.Append([]uint64{1, 1, 7})
	data, err := taken.Encode()
	require.NoError(t, err)
	back, err := DecodeVersions(data)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint(want.runs), fmt.Sprint(back.runs))
}
