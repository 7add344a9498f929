package fulltext

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

func TestAPartitionTakesWhatFitsAndKeepsDocumentsWhole(t *testing.T) {
	const memory = 10 << 20
	large := int64(memory / 12)
	for want, runs := range map[int][]run{
		1: {{Docs: memory}, {Docs: 1}},
		2: {{Docs: 1, FSTSize: large}, {Docs: 1, FSTSize: large}, {Docs: 1}, {FSTSize: large}},
		3: {{Docs: 1, Longest: large}, {Longest: large}, {Longest: large}, {Docs: 1}},
		4: {{Docs: 1}, {}, {Docs: 1}, {}},
	} {
		require.Equal(t, want, partitionRuns(runs, memory))
	}
}

// Tokens that are longer than a sample, and the empty one, are each in exactly one range.
func TestRangesHaveEveryListOnce(t *testing.T) {
	env := indexkind.Env{Work: scratch.Dir{Path: store.Path{Key: t.TempDir()}}, Memory: 1 << 10}
	random, want := rand.New(rand.NewPCG(1, 0)), map[string]string{}
	var runs []run
	for number := range 5 {
		lists := map[string]string{"": "x"}
		for range 400 {
			token := fmt.Sprint(random.IntN(9), strings.Repeat("a", random.IntN(2)*maxSampleBytes), random.IntN(50))
			lists[token] = strings.Repeat(fmt.Sprint(number), 1+random.IntN(40))
		}
		for token, list := range lists {
			want[token] += fmt.Sprint(number, list)
		}
		r, err := writeRun(t.Context(), env, documents{[]uint64{7}, []uint32{300}}, func(yield func(_, _ []byte) bool) {
			for _, token := range slices.Sorted(maps.Keys(lists)) {
				yield([]byte(token), []byte(lists[token]))
			}
		})
		require.NoError(t, err)
		runs = append(runs, r)
	}
	for _, count := range []int64{1, 7, 1000} {
		got, lists := map[string]string{}, ""
		ranges := divideTokens(runs, count)
		require.True(t, min(count, 7) <= int64(len(ranges)) && int64(len(ranges)) <= count)
		for _, tokens := range ranges {
			require.NoError(t, mergeRuns(t.Context(), env, runs, tokens, func(c *cursor) error {
				list, err := c.list(nil)
				lists += fmt.Sprint(c.base, string(list))
				return err
			}, func(token []byte) error {
				require.NotContains(t, got, string(token))
				got[string(token)], lists = lists, ""
				return nil
			}))
		}
		require.Equal(t, want, got)
	}
}
