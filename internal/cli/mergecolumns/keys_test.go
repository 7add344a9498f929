package mergecolumns

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
)

func TestKeyNames(t *testing.T) {
	table := numbers.Table(t, 1, 1)
	for _, c := range []struct {
		on, rightOn cli.Lists
		left, right []string
	}{
		{cli.Lists{"n, _rowid"}, nil, []string{"n", "_rowid"}, []string{"n", "_rowid"}},
		{cli.Lists{"n", "n"}, nil, []string{"n"}, []string{"n"}},
		{cli.Lists{"n"}, cli.Lists{"a,b"}, []string{"n"}, []string{"a,b"}},
		{cli.Lists{"n,m"}, cli.Lists{"a,`b,c`"}, []string{"n", "m"}, []string{"a", "b,c"}},
	} {
		left, right := keyNames(table, c.on, c.rightOn)
		require.Equal(t, [][]string{c.left, c.right}, [][]string{left, right})
	}
}
