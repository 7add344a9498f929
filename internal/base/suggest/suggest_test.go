package suggest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHint(t *testing.T) {
	known := []string{"id", "tailnum", "dep_time", "dep_delay", "größe"}
	for name, want := range map[string]string{
		"ID": "id", "di": "id", "tialnum": "tailnum", "tail_num": "tailnum", "depdelay": "dep_delay", "Größen": "größe",
	} {
		require.Equal(t, `did you mean "`+want+`"?`, Hint(name, known))
	}
	for _, name := range []string{"", "x", "origin", strings.Repeat("id", 1000)} {
		require.Equal(t, "the choices are id, tailnum, dep_time, dep_delay, größe", Hint(name, known))
	}
	require.Equal(t, "there are none", Hint("id", nil))
	require.Contains(t, Hint("origin", strings.Split("abcdefghijklmnopqrs", "")), "o, p and 3 more")
}
