package rowset

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/stretchr/testify/require"
)

// randomIDs mixes sparse, dense and consecutive ids, with repeats, at the edges of groups.
func randomIDs(seed uint64) (ids []uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range r.IntN(6) {
		base, span := r.Uint64N(3)<<32-r.Uint64N(2)*1000, uint64(1)<<r.IntN(22)
		for range r.IntN(1 << r.IntN(14)) {
			ids = append(ids, base+r.Uint64N(span))
		}
	}
	return ids
}

func members(s Set) (ids []uint64) {
	for batch := range s.Batches() {
		ids = append(ids, batch...)
	}
	return ids
}

func distinct(ids []uint64) []uint64 {
	seen := map[uint64]bool{}
	for _, id := range ids {
		seen[id] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func TestStoredSetsAndTheirUnions(t *testing.T) {
	for seed := range uint64(200) {
		a, b := randomIDs(seed), distinct(randomIDs(seed+1))
		var union Union
		for _, ids := range [][]uint64{a, b} {
			stored := AppendIDs(nil, ids)
			set, err := Parse(stored, NoWholeFragments)
			require.NoError(t, err, "seed %d", seed)
			require.Equal(t, distinct(ids), members(set), "seed %d", seed)
			require.NoError(t, union.Add(stored))
		}
		stored, n, err := union.Finish(nil)
		require.NoError(t, err)
		set, err := Parse(stored, NoWholeFragments)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, distinct(slices.Concat(a, b)), members(set), "seed %d", seed)
		require.Equal(t, set.Len(), n)
	}
}

func TestAGroupOfNoBytesIsAWholeFragment(t *testing.T) {
	set, err := Parse([]byte{1, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0}, func(id uint32) int64 { return int64(id) + 1 })
	require.NoError(t, err)
	require.Equal(t, []uint64{2 << 32, 2<<32 + 1, 2<<32 + 2}, members(set))
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(AppendIDs(nil, randomIDs(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := Parse(data, NoWholeFragments)
		if err != nil {
			return
		}
		again, err := Parse(set.Append(nil), NoWholeFragments)
		require.NoError(t, err)
		require.Equal(t, set.Len(), again.Len())
	})
}

// The counts are on both sides of where an array gives way to bits, and those to runs.
func TestDirectWritingIsNoLargerThanTheLibrarys(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, count := range []int{1, 2, 3, 4, 4095, 4096, 4097, 30_000, 62_000, 65_000, 65_536} {
		var ids []uint64
		for _, low := range r.Perm(1 << 16)[:count] {
			ids = append(ids, 7<<32+uint64(low), 7<<32+1<<16+uint64(len(ids)), 9<<32+uint64(len(ids)/2))
		}
		want := Set{}
		want.Add(ids...)
		stored := AppendIDs(nil, ids)
		require.LessOrEqual(t, len(stored), len(want.Append(nil)), "%d ids", count)
		got, err := Parse(stored, NoWholeFragments)
		require.NoError(t, err)
		require.True(t, slices.Equal(members(want), members(got)), "%d ids", count)
	}
}

func TestTheStandardFormIsTheLibrarys(t *testing.T) {
	for seed := range uint64(50) {
		ids := distinct(randomIDs(seed))
		standard, err := AppendStandard(nil, AppendIDs(nil, ids))
		require.NoError(t, err)
		theirs := roaring64.New()
		require.NoError(t, theirs.UnmarshalBinary(standard))
		require.True(t, slices.Equal(ids, theirs.ToArray()), "seed %d", seed)
		set, err := ParseStandard(standard)
		require.NoError(t, err)
		require.Equal(t, ids, members(set), "seed %d", seed)
	}
}

func FuzzParseStandard(f *testing.F) {
	for seed := range uint64(8) {
		standard, _ := AppendStandard(nil, AppendIDs(nil, randomIDs(seed)))
		f.Add(standard)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := ParseStandard(data)
		if err != nil {
			return
		}
		standard, err := AppendStandard(nil, set.Append(nil))
		require.NoError(t, err)
		again, err := ParseStandard(standard)
		require.NoError(t, err)
		require.Equal(t, set.Len(), again.Len())
	})
}

func FuzzArrays(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(AppendIDs(nil, randomIDs(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		groups, _ := appendStoredGroups(nil, data)
		for _, group := range groups {
			if ids, ok := group.appendArrays(nil); ok {
				require.Equal(t, uint64(group.high)<<32|uint64(group.first()), ids[0])
			}
		}
	})
}
