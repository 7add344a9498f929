package store

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheLatestSecretsAreKept(t *testing.T) {
	options := func(n int) map[string]string {
		return map[string]string{secretsOption: secretsID(settings{"aws_secret_access_key": strconv.Itoa(n)})}
	}
	old, used := options(-1), options(-2)
	for n := range maxSecrets {
		options(n)
		require.Equal(t, "-2", withSecrets(used)["aws_secret_access_key"])
	}
	require.Equal(t, maxSecrets, secretsByID.Len())
	require.True(t, forgotten(old))
	require.False(t, forgotten(map[string]string{secretsOption: "another-process"}))
	require.Equal(t, old, options(-1), "giving them again must bring them back")
	require.False(t, forgotten(old))
}
