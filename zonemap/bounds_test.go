package zonemap

import (
	"bytes"
	"slices"
	"testing"

	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
)

func TestByteBoundsAreTheLeastAndTheGreatest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		list, keys := sortkey.List{Wide: true}, make([][]byte, 1+random.IntN(12))
		for i := range keys {
			keys[i] = make([]byte, 6+random.IntN(5)) // around the eight bytes that are compared at once
			for j := range keys[i] {
				keys[i][j] = byte(random.IntN(4) / 3)
			}
			list.Add(keys[i])
		}
		low, high := byteBounds(&list, 0, len(keys))
		require.Equal(t, slices.MinFunc(keys, bytes.Compare), low)
		require.Equal(t, slices.MaxFunc(keys, bytes.Compare), high)
	}
}

func TestNaNIsCountedAndLeftOutOfTheBounds(t *testing.T) {
	codec, err := sortkey.For(arrow.PrimitiveTypes.Float64)
	require.NoError(t, err)
	negative, positive := codec.Infinities()
	k, z := keys{codec: codec}, zone{}
	low, high := k.wordBounds(&z, []uint64{positive + 1, negative, negative - 1, positive - 5, codec.NaN()})
	require.Equal(t, []uint64{negative, positive - 5}, []uint64{low, high})
	require.Equal(t, zone{nans: 3, negativeNaNs: 1}, z)

	low, high = k.wordBounds(&z, []uint64{codec.NaN()})
	require.Greater(t, low, high)
}

func TestWhichZonesMayHoldARange(t *testing.T) {
	fromBToD := indexkind.Ranges{Intervals: []indexkind.Interval{{Low: []byte("b"), High: []byte("d")}}}
	for _, c := range []struct {
		zone zone
		may  bool
	}{
		{zone{min: []byte("a"), max: []byte("az"), end: 2}, false},
		{zone{min: []byte("a"), max: []byte("b"), end: 2}, true},
		{zone{min: []byte("a"), max: []byte("z"), end: 2}, true},
		{zone{min: []byte("d"), max: []byte("z"), end: 2}, false},
		{zone{nulls: 2, end: 2}, false},
		{zone{nulls: 1, end: 2}, true}, // its bounds were left out
	} {
		require.Equal(t, c.may, c.zone.mayHold(fromBToD), "%+v", c.zone)
	}
}
