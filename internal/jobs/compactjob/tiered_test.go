package compactjob

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/jobs/tiers"
	"github.com/lancebeam/lancebeam/internal/lance"
)

func defaults(t *testing.T) Settings {
	s, err := resolve(compact.Options{}, func(string) string { return "" }, "2.1")
	require.NoError(t, err)
	return s
}

func TestATieredCompactionLeavesFewSmallFragmentsOfAClass(t *testing.T) {
	s, random := defaults(t), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		fragments := randomTable(random)
		left := slices.DeleteFunc(slices.Clone(fragments), func(f source) bool { return f.held })
		for _, g := range s.tiered(fragments) {
			before := len(left)
			left = slices.DeleteFunc(left, func(f source) bool { return g.ids().Contains(f.ID) })
			require.Len(t, g, before-len(left), "a fragment is held, or in two groups")
			require.False(t, slices.ContainsFunc(g, func(f source) bool { return f.class != g[0].class }))
			for _, rows := range s.outputs(g) {
				left = append(left, source{Fragment: lance.Fragment{ID: 1 << 20, PhysicalRows: rows}, class: g[0].class})
			}
		}
		small := map[string]int{}
		for _, f := range left {
			require.False(t, s.needsRewrite(f))
			if s.isSmall(f) {
				small[f.class]++
			}
			require.LessOrEqual(t, small[f.class], tiers.Most)
		}
	}
}

func TestALargeSegmentIsRemappedOnlyForATenthOfItsRows(t *testing.T) {
	var fragments []source
	for id := range uint32(10) {
		require.Empty(t, defaults(t).tiered(fragments))
		fragments = append(fragments, source{Fragment: lance.Fragment{ID: id, PhysicalRows: 1e6, DeletedRows: 2e5}, segmentRows: 1e8, remappedRows: 1e8})
	}
	require.Len(t, slices.Concat(defaults(t).tiered(fragments)...), 10)
}
