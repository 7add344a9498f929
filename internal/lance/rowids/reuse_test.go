package rowids

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

// compaction moves rows 2 and last of fragment 3 to fragment 4.
func compaction(t testing.TB, last uint32) *tablepb.ReuseLog {
	offsets, err := roaring.BitmapOf(2, last).ToBytes()
	require.NoError(t, err)
	return &tablepb.ReuseLog{Compactions: []*tablepb.ReuseLog_Compaction{{Groups: []*tablepb.ReuseLog_Group{{
		Moved:  append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, 1), 3), offsets...),
		Before: []*tablepb.ReuseLog_Member{{Id: 3, PhysicalRows: uint64(last) + 1}},
		After:  []*tablepb.ReuseLog_Member{{Id: 4, PhysicalRows: 2}},
	}}}}}
}

func TestMovesOfAHugeFragmentTakeLittleMemory(t *testing.T) {
	for _, last := range []uint32{9, math.MaxUint32} {
		alloclimit.Frugal(t, func() {
			moves, err := NewMoves(compaction(t, last))
			require.NoError(t, err)
			address, _ := moves.Translate(Address(3, last))
			require.Equal(t, Address(4, 1), address)
			_, moved := moves.Translate(Address(3, 1))
			require.False(t, moved)
		})
	}
}

func FuzzReuseLog(f *testing.F) {
	seed, err := proto.Marshal(compaction(f, 9))
	require.NoError(f, err)
	f.Add(seed, uint32(9))
	f.Fuzz(func(t *testing.T, data []byte, offset uint32) {
		log, fragments := new(tablepb.ReuseLog), roaring.BitmapOf(3, 4)
		if proto.Unmarshal(data, log) != nil {
			return
		}
		Coverage(LeadingTo(log, fragments), fragments)
		if moves, err := NewMoves(log); err == nil {
			if address, moved := moves.Translate(Address(3, offset)); !moved {
				require.Zero(t, address)
			}
		}
	})
}
