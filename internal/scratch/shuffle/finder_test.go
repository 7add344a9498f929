package shuffle_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/internal/scratch/shuffle"
	"github.com/lancebeam/lancebeam/internal/store"
)

func TestAFinderAgreesWithAMap(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	folder, err := store.Parse(t.TempDir(), nil)
	require.NoError(t, err)
	work := scratch.Dir{Path: folder}
	for _, high := range []int64{1, 7, 30_001, 1 << 32} {
		w, records, tags := shuffle.NewWriter(ctx, work, 2, 128<<10), map[uint32][]string{}, []uint32{0, uint32(high - 1)}
		for i := range 30_000 {
			tag := uint32(random.Int64N(high))
			if i < 2 {
				tag = tags[i]
			} else if i%1000 == 0 {
				tags = append(tags, tag, tag, uint32(random.Int64N(high)))
			}
			w.Add(1, tag, []byte(strconv.Itoa(i)))
			records[tag] = append(records[tag], strconv.Itoa(i))
		}
		runs, err := w.Close()
		require.NoError(t, err)
		bucket, err := shuffle.Open(ctx, work, runs, 1, 2, high)
		require.NoError(t, err)
		slices.Sort(tags)

		finder := shuffle.NewFinder(bucket)
		for range 2 {
			found := make([][]string, len(tags))
			require.NoError(t, finder.Find(ctx, tags, func(i int, payload []byte) { found[i] = append(found[i], string(payload)) }))
			for i, tag := range tags {
				require.True(t, slices.Equal(records[tag], found[i]), "tag %d of %d", tag, high)
			}
			require.NoError(t, finder.Divide(ctx, 128<<10))
		}
	}
}
