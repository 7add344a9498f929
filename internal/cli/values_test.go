package cli

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{"0s": 0, "90m": 90 * time.Minute, "1h30m": 90 * time.Minute, "7d": 168 * time.Hour, "0.5d": 12 * time.Hour} {
		var got *time.Duration
		require.NoError(t, Age(&got).Set(text))
		require.Equal(t, want, *got)
	}
	for _, text := range []string{"7", "d", "-1d", "1h2d", "2w", "9999999d"} {
		require.Error(t, Age(new(*time.Duration)).Set(text), text)
	}
}

func TestListsOfNames(t *testing.T) {
	lists := Lists{"a, b", "`c,d`,e", "f,g"}
	require.Equal(t, []string{"a", "b", "`c,d`", "e", "f,g"}, lists.Names(func(name string) bool { return name == "f,g" }))
}

func TestSpellingsAreNormalized(t *testing.T) {
	setup := func(c *Call) func(context.Context) error {
		c.TableFlags()
		return nil
	}
	root := Program{"p", []Command{{Name: "first", Setup: setup}, {Name: "list", Setup: setup}}}.tree("")
	for given, want := range map[string]string{
		"-dataset -x -json false": "--dataset=-x --json=false",
		"--json 1 -- -dataset":    "--json 1 -- -dataset",
		"--json --action list":    "list --json --action=list",
		"first --action=list":     "list --action=list",
		"help list":               "list --help",
	} {
		got, err := normalize(root, strings.Fields(given))
		require.NoError(t, err)
		require.Equal(t, want, strings.Join(got, " "))
	}
	_, err := normalize(root, []string{"--dataset", "--json"})
	require.ErrorContains(t, err, "--dataset needs a value")
}
