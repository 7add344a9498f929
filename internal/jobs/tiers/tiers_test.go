package tiers

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func own(rows int64) Size { return Size{rows, rows} }

func total(rows []int64) (sum int64) {
	for _, n := range rows {
		sum += n
	}
	return sum
}

func TestChoose(t *testing.T) {
	stranded := Size{Rows: 10, Cost: 1_000_000}
	for name, c := range map[string]struct {
		sizes  []Size
		merged int
	}{
		"none":                          {nil, 0},
		"one that is written anyway":    {[]Size{{Rows: 5}}, 0},
		"equals":                        {[]Size{own(5), own(5), own(5)}, 3},
		"a large one waits":             {[]Size{own(1000), own(5), own(5)}, 2},
		"many small ones reach it":      {[]Size{own(100), own(20), own(20)}, 3},
		"new rows take the small in":    {[]Size{own(5), {Rows: 1000}, own(100_000)}, 2},
		"a large segment is left be":    {[]Size{stranded, stranded, own(10)}, 0},
		"but not for more than eight":   {[]Size{stranded, stranded, stranded, stranded, stranded, stranded, stranded, stranded, own(10)}, 9},
		"nine tiers are merged to four": {[]Size{own(1), own(1e1), own(1e2), own(1e3), own(1e4), own(1e5), own(1e6), own(1e7), own(1e8)}, 6},
	} {
		merge, rest := Choose(c.sizes, func(s Size) Size { return s })
		require.Len(t, merge, c.merged, name)
		require.ElementsMatch(t, c.sizes, append(merge, rest...), name)
	}
}

func TestTenYearsOfNightsStayFewAndCheap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var kept []int64
	var rewritten int64
	for range 3650 {
		merge, rest := Choose(append(kept, 1+random.Int64N(2000)), own)
		if kept = rest; len(merge) > 0 {
			kept, rewritten = append(kept, total(merge)), rewritten+total(merge)
		}
		require.LessOrEqual(t, len(kept), Most)
	}
	require.Less(t, rewritten, 20*total(kept), "merging everything each night would rewrite a row 1,825 times")
}
