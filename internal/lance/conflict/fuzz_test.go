package conflict

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
)

// FuzzTransaction has each rule judge another writer's transaction.
func FuzzTransaction(f *testing.F) {
	fields := new(tablepb.Transaction).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		f.Add(protowire.AppendBytes(protowire.AppendTag(nil, fields.Get(i).Number(), protowire.BytesType), nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		txn := new(tablepb.Transaction)
		if proto.Unmarshal(data, txn) != nil {
			return
		}
		race := Race{Read: state(base, key), Latest: state(files{1: "b", 3: "d"}, key), History: []Change{Describe(2, txn)}}
		_, _, _ = race.CheckTable(), race.CheckAppend(), race.CheckSameParts([]int32{key.Id})
		_, _ = race.Moved()
		segment := btree("new", 0, 1)
		if claims, err := race.RebaseIndex(IndexChange{Add: []Segment{segment}}); err == nil {
			require.True(t, claims[0].Contains(1), "a fragment that is as it was")
		}
	})
}
