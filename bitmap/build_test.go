package bitmap

import (
	"encoding/binary"
	"testing"

	"math/rand/v2"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/arrowutil/sortkey"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexkind/keysets"
)

// There are more keys than the grouper's cache has places, so that they collide there.
func TestEveryRowGetsTheNumberOfItsKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, wide := range []bool{false, true} {
		g, distinct := newGrouper(indexkind.Env{}), map[string]bool{}
		var keys [][]byte
		for range 20 {
			entries := sortkey.Entries{List: sortkey.List{Wide: wide}}
			for range 5000 {
				key := binary.BigEndian.AppendUint64(nil, random.Uint64N(3<<recentBits))
				entries.Add(key)
				entries.IDs = append(entries.IDs, uint64(len(keys)))
				keys, distinct[string(key)] = append(keys, key), true
			}
			g.addEntries(&entries)
			g.addKey(nil, []uint64{uint64(len(keys))})
			keys = append(keys, nil)
		}
		require.Len(t, g.keys, len(distinct)+1)
		require.Len(t, g.ids, len(keys))
		for i, id := range g.ids {
			require.Zero(t, keysets.Compare(keys[id], g.keys[g.numbers[i]]))
		}
	}
}
