package panics

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func explode() error { panic("boom") }

func TestAPanicEndsItsGroup(t *testing.T) {
	group, ctx := WithContext(t.Context())
	group.Go(explode)
	group.Go(func() error {
		<-ctx.Done()
		return ctx.Err()
	})
	require.ErrorContains(t, group.Wait(), "internal error, please report it: boom")
}

func TestAPanicRaisedAgainKeepsItsStack(t *testing.T) {
	first := Catch(explode)
	err := func() (err error) {
		defer RecoverIn(&err, "column %q", "x")
		panic(first)
	}()
	require.EqualError(t, err, `column "x": `+first.Error())
	require.ErrorContains(t, err, "panics.explode")
}

func TestAnErrorPassesUnchanged(t *testing.T) {
	require.Same(t, io.EOF, Catch(func() error { return io.EOF }))
}
