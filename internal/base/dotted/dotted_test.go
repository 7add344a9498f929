package dotted_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/dotted"
)

func TestJoinUndoesSplit(t *testing.T) {
	for path, names := range map[string][]string{"a": {"a"}, "a.b é": {"a", "b é"}, "`a.b`.`c``d`.``": {"a.b", "c`d", ""}} {
		require.Equal(t, names, dotted.Split(path))
		require.Equal(t, path, dotted.Join(names))
	}
	for _, path := range []string{"", "a.", ".a", "a..b", "`a", "a`b"} {
		require.Nil(t, dotted.Split(path), path)
	}
}
