package keysets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/rowset"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/store"
)

func TestTheNullKeyComesBeforeTheEmptyOne(t *testing.T) {
	ascending := [][]byte{nil, {}, {0}, {0, 0}, {1}}
	for i, a := range ascending {
		for j, b := range ascending {
			require.Equal(t, cmp.Compare(i, j), Compare(a, b), "%v and %v", a, b)
		}
	}
}

// The first tenth of the keys has nine tenths of the bytes.
func TestRangesShareTheBytes(t *testing.T) {
	const keys, heavy = 10_000, 1000
	size := func(i int) int { return map[bool]int{true: 81, false: 1}[i < heavy] }
	s := sampler{step: 1}
	for i := range keys {
		s.see(fmt.Appendf(nil, "%05d", i), int64(i), size(i))
	}
	require.InDelta(t, maxSamples*3/4, len(s.kept), maxSamples/4)
	ranges := Divide([]Run{{File: scratch.File{Size: s.size}, Samples: s.kept}}, 4)
	require.Len(t, ranges, 4)
	for _, encoded := range ranges {
		var within Range
		require.NoError(t, json.Unmarshal(encoded, &within))
		var total int
		for i := range keys {
			if key := fmt.Appendf(nil, "%05d", i); Compare(key, within.Start) >= 0 && (within.End == nil || Compare(key, within.End) < 0) {
				total += size(i)
			}
		}
		require.InEpsilon(t, s.size/4, total, 0.15, "%s", encoded)
	}
}

// There are more runs than one merge opens, and some keys are longer than a sample.
func TestRangesTogetherHaveEveryRowOnce(t *testing.T) {
	folder, err := store.Parse(t.TempDir(), nil)
	require.NoError(t, err)
	env := indexkind.Env{Type: arrow.BinaryTypes.String, Work: scratch.Dir{Path: folder}, Memory: 64 << 20}
	env.FileVersion = lancefile.V21
	random, want := rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	runs := make([]Run, maxFanIn+2)
	for id := range runs {
		runs[id], err = WriteRun(t.Context(), env, func(add Add) error {
			keys := map[string]bool{}
			for range id % 40 {
				keys[fmt.Sprintf("%0*d", 3+random.IntN(2)*maxSampleBytes, random.IntN(100))] = true
			}
			for _, key := range slices.Sorted(maps.Keys(keys)) {
				want[key]++
				require.NoError(t, add([]byte(key), rowset.AppendIDs(nil, []uint64{uint64(id)})))
			}
			return nil
		})
		require.NoError(t, err)
	}
	var keys []string
	var counts []int64
	layout, err := Plain(arrow.NewSchema([]arrow.Field{{Name: "k", Type: env.Type}, {Name: "s", Type: arrow.BinaryTypes.Binary}}, nil))
	require.NoError(t, err)
	plain := layout.Keys
	layout.Keys = func(batch [][]byte) (arrow.Array, error) {
		for _, key := range batch {
			keys = append(keys, string(key))
		}
		return plain(batch)
	}
	layout.AppendSet = func(dst, stored []byte) ([]byte, error) {
		set, err := rowset.Parse(stored, rowset.NoWholeFragments)
		counts = append(counts, set.Len())
		return append(dst, stored...), err
	}
	ranges := Divide(runs, 5)
	require.Greater(t, len(ranges), 2)
	for _, encoded := range ranges {
		var within Range
		require.NoError(t, json.Unmarshal(encoded, &within))
		_, _, err := Merge(t.Context(), env, runs, within, layout)
		require.NoError(t, err)
	}
	require.Equal(t, slices.Sorted(maps.Keys(want)), keys)
	for i, key := range keys {
		require.Equal(t, want[key], counts[i], key)
	}
}
