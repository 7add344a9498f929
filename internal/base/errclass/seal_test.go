package errclass

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// throughRunner keeps only the text, quoted as a job server does.
func throughRunner(err error) error {
	return Unseal(fmt.Errorf("job failed: %q\n\tat stage 3", Seal(err).Error()))
}

func TestEveryPairOfSentinelsSurvives(t *testing.T) {
	for _, a := range sentinels {
		for _, b := range sentinels {
			sent := fmt.Errorf("column \"é\":\n%w: %w", a.err, b.err)
			got := throughRunner(sent)
			require.EqualError(t, got, sent.Error())
			require.Equal(t, Retryable(sent), Retryable(got), "%s, %s", a.name, b.name)
			for _, c := range sentinels {
				if c.name != "transient" {
					require.Equal(t, errors.Is(sent, c.err), errors.Is(got, c.err), "%s in %s, %s", c.name, a.name, b.name)
				}
			}
		}
	}
}

func TestWhatCountsAsTransient(t *testing.T) {
	require.ErrorIs(t, throughRunner(syscall.EMFILE), ErrTransient)
	require.ErrorIs(t, throughRunner(syscall.ENOTCONN), ErrTransient) // a mounted bucket that has gone away
	require.False(t, Retryable(throughRunner(syscall.ENOENT)))
	require.ErrorIs(t, Unseal(errors.New("lost a worker")), ErrTransient)
	require.NotErrorIs(t, throughRunner(ErrConflict), ErrTransient)
	require.False(t, Retryable(throughRunner(errors.New("a value of [lancebeam error.conflict eA]"))))
}
