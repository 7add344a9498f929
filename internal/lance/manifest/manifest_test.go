package manifest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
)

func TestList(t *testing.T) {
	root, err := store.Parse(t.TempDir(), nil)
	require.NoError(t, err)
	put := func(names ...string) {
		for _, name := range names {
			require.NoError(t, root.Join(VersionsDir, name).Put(t.Context(), nil))
		}
	}
	put("18446744073709551614.manifest", "18446744073709551605.manifest", "18446744073709551604.manifest#1",
		"d9223372036854775809.manifest", ".tmp_11.manifest", hintName)
	listing, err := List(t.Context(), root)
	require.NoError(t, err)
	require.Equal(t, Listing{Naming: Descending, Versions: []uint64{1, 10}, hasHint: true}, listing)
	require.Equal(t, "18446744073709551605.manifest", listing.Naming.Path(root, 10).Base())

	put("11.manifest")
	_, err = List(t.Context(), root)
	require.ErrorContains(t, err, "two schemes")
}

func FuzzDecode(f *testing.F) {
	seed, err := (&File{
		Manifest:    &tablepb.Manifest{Version: 3, Fragments: []*tablepb.Fragment{{Id: 1, PhysicalRows: 9}}},
		Indexes:     []*tablepb.IndexSegment{{Name: "key_idx"}},
		Transaction: &tablepb.Transaction{ReadVersion: 2},
	}).Encode()
	require.NoError(f, err)
	for cut := range seed {
		f.Add(seed[cut:])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := Decode(data)
		if err != nil {
			return
		}
		data, err = first.Encode()
		require.NoError(t, err)
		second, err := Decode(data)
		require.NoError(t, err)
		require.True(t, proto.Equal(first.Manifest, second.Manifest))
		require.Len(t, second.Indexes, len(first.Indexes))
	})
}
