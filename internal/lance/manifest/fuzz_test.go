package manifest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/lance/pb/tablepb"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/internal/testutil/alloclimit"
)

func TestFilesPastTheLimitAreRefused(t *testing.T) {
	root := store.Path{Key: t.TempDir()}
	for _, sparse := range []store.Path{Plain.Path(root, 1), root.Join(TransactionsDir, "1.txn")} {
		require.NoError(t, sparse.Put(t.Context(), nil))
		require.NoError(t, os.Truncate(sparse.Key, MaxSize+1))
	}
	alloclimit.Refused(t, "the limit is 1073741824", func() error {
		_, err := Read(t.Context(), root, Plain, 1)
		return err
	})
	for name, cause := range map[string]string{"1.txn": "the limit is 1073741824", "../1.txn": "leads outside", "/1.txn": "leads outside"} {
		alloclimit.Refused(t, cause, func() error {
			_, err := (&File{Manifest: &tablepb.Manifest{TransactionFile: name}}).LoadTransaction(t.Context(), root)
			return err
		})
	}
}

// FuzzTag follows a tag to its branch, which must be inside the table.
func FuzzTag(f *testing.F) {
	for _, branch := range []string{`null`, `"a/b"`, `"../../x"`, `"/x"`, `"a/../.."`} {
		f.Add([]byte(`{"branch":` + branch + `,"version":3,"manifestSize":9}`))
	}
	root := store.Path{Key: f.TempDir()}
	file := root.Join("_refs", "tags", "v1.json")
	require.NoError(f, file.Put(f.Context(), nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		require.NoError(t, os.WriteFile(file.Key, data, 0o600))
		tag, err := ReadTag(t.Context(), root, "v1")
		if err != nil {
			return
		}
		require.NotZero(t, tag.Version)
		if branch, err := BranchRoot(root, tag.Branch); err == nil && branch.Key != root.Key {
			require.Contains(t, branch.Key, root.Key+"/tree/")
		}
	})
}
