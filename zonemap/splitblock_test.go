package zonemap

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

func randomFilter(random *rand.Rand, size, values int) (splitBlock, []uint64) {
	filter, hashes := make(splitBlock, size), make([]uint64, values)
	for i := range hashes {
		hashes[i] = random.Uint64()
	}
	filter.add(hashes)
	return filter, hashes
}

func TestAFilterHoldsItsValuesAndFewOthers(t *testing.T) {
	const values, probability, tries = 5000, 0.01, 200_000
	random := rand.New(rand.NewPCG(1, 2))
	wrong := func(size int) (share float64) {
		filter, hashes := randomFilter(random, size, values)
		for _, hash := range hashes {
			require.True(t, filter.mayHold(hash))
		}
		for range tries {
			if filter.mayHold(random.Uint64()) {
				share += 1.0 / tries
			}
		}
		return share
	}
	size := filterBytes(values, probability)
	require.Less(t, wrong(size), probability)
	require.Greater(t, wrong(size/2), probability)
}

func TestFilterSizesStayWithinTheFormat(t *testing.T) {
	require.Equal(t, blockBytes, filterBytes(1, 0.5))
	require.Equal(t, 32<<10, filterBytes(8192, 0.00057))
	require.Equal(t, maxFilterBytes, filterBytes(1<<30, 1e-9))
}

func TestFiltersAreJoinedOnlyWhileTheyStaySparse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	f, err := newFilterFormat(arrow.BinaryTypes.String, BloomFilterParams{})
	require.NoError(t, err)
	for values, joins := range map[int]bool{100: true, 4096: true, 4500: false, 8192: false} {
		first, some := randomFilter(random, f.filterBytes, values)
		second, more := randomFilter(random, f.filterBytes, values)
		z := zone{filter: first}
		require.Equal(t, joins, f.join(&z, zone{filter: second}), values)
		require.True(t, z.filter.mayHold(some[0]))
		require.Equal(t, joins, z.filter.mayHold(more[0]))
	}
}

func TestAFilterAnswersOnlySingleValues(t *testing.T) {
	for high, answers := range map[string]bool{"a\x00": true, "a\x01": false, "b": false} {
		query := indexkind.Ranges{Intervals: []indexkind.Interval{{Low: []byte("a"), High: []byte(high)}}}
		require.Equal(t, answers, bloomKind{}.Answers(arrow.BinaryTypes.String, query), high)
	}
	require.True(t, bloomKind{}.Answers(arrow.BinaryTypes.String, indexkind.Ranges{Nulls: true}))
	require.False(t, bloomKind{}.Answers(arrow.BinaryTypes.String, indexkind.Ranges{Intervals: []indexkind.Interval{{High: []byte{0}}}}))
}
