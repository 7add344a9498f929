package indexkind

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAUnionWantsWhatAnyQueryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		queries := make([]Ranges, random.IntN(5))
		for i := range queries {
			low := byte(random.IntN(12))
			lows, highs := [][]byte{nil, {}, {low}, {low}, {low}}, [][]byte{nil, {low, 0}, {low + 1}, {low + 3}}
			queries[i] = Ranges{Intervals: []Interval{{lows[random.IntN(5)], highs[random.IntN(4)]}}, Nulls: random.IntN(4) == 0}
		}
		union, keys := Union(queries), [][]byte{nil, {}}
		for key := range byte(16) {
			keys = append(keys, []byte{key}, []byte{key, 1})
		}
		for _, key := range keys {
			wanted := slices.ContainsFunc(queries, func(q Ranges) bool { return q.Wants(key) })
			require.Equal(t, wanted, union.Wants(key), "%v of %v", key, queries)
			require.Equal(t, wanted, key == nil && union.Nulls || key != nil && len(union.Within(key, key)) == 1)
		}
	}
}
