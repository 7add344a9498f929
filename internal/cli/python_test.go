package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
)

func TestFlagsFromPythonArriveAsTheyAreAndTheJobEndsWithPython(t *testing.T) {
	r, w := io.Pipe()
	go func() { _, _ = io.WriteString(w, "--filter=a = '\n'\x00--dataset=\xff\x00\x00") }()
	flags, ctx, err := readFlags(t.Context(), r)
	require.NoError(t, err)
	require.Equal(t, []string{"--filter=a = '\n'", "--dataset=\xff"}, flags)
	require.NoError(t, ctx.Err())
	require.NoError(t, w.Close())
	<-ctx.Done()
}

func TestAPartOfPythonsFlagsIsRefused(t *testing.T) {
	const whole = "--dataset=t\x00--explain\x00\x00"
	for end := range len(whole) {
		_, _, err := readFlags(t.Context(), strings.NewReader(whole[:end]))
		require.ErrorIs(t, err, errclass.ErrUsage, end)
	}
}
