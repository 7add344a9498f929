package lance_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSameValuesComparesOnlyLiveRows(t *testing.T) {
	f := newFixture(t, "t.make()")
	earlier := f.open()
	last := earlier.Fragments()[0].PhysicalRows - 1
	requireSame := func(want bool, columns ...string) {
		t.Helper()
		for _, memory := range []int64{256, 1 << 20} { // many batches, and one
			same, err := f.open().SameValues(t.Context(), earlier, 0, columns, memory)
			require.NoError(t, err)
			require.Equal(t, want, same)
		}
	}
	for _, row := range []int64{0, 40, last} {
		f.stock("t.open().merge_insert('id').when_matched_update_all().write_mode('rewrite_columns').execute(pa.table({'id': [%d], 'key': [-7]}))", row)
		requireSame(true, "id")
		requireSame(false, "id", "key")
		f.stock("t.open().delete('id = %d')", row)
		requireSame(true, "id", "key")
	}
}
