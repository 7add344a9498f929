package engine

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
)

type steps struct{ Config }

func TestOnlyAResultOrACommitProvesSuccess(t *testing.T) {
	failure := errors.New("the runner failed")
	publish := func(ctx context.Context, c Config) error { return c.Publish(ctx, "published") }
	nothing := func(context.Context, Config) error { return nil }
	refuse := func(ctx context.Context, c Config) error {
		_, err := c.Commit(ctx, nil, func() error { return nil }, func(context.Context) error { return failure })
		return err
	}
	for name, c := range map[string]struct {
		step      func(context.Context, Config) error
		runnerErr error
		want      string
		wantErr   error
	}{
		"success":                  {publish, nil, "published", nil},
		"a failure after the end":  {publish, failure, "published", nil},
		"a failure":                {nothing, failure, "", failure},
		"a drained job":            {nothing, nil, "", errclass.ErrTransient},
		"a commit that is refused": {refuse, nil, "", failure},
	} {
		ctx, table := t.Context(), numbers.Table(t, 1, 1)
		j, err := Plan[steps, string]{Table: table, Identity: "test"}.Start(ctx)
		require.NoError(t, err)
		stepErr := c.step(ctx, j.Steps.Config)
		got, err := j.Finish(ctx, cmp.Or(stepErr, c.runnerErr))
		require.ErrorIs(t, err, c.wantErr, name)
		require.Equal(t, c.want, got, name)
		require.Nil(t, running(j.ID()), "%s: the process must forget the run", name)
		require.ErrorIs(t, j.Steps.Do(ctx, nil, func(context.Context) error { return nil }), context.Canceled, name)
	}
}

func TestAnIdleJobTakesNoFolder(t *testing.T) {
	table := numbers.Table(t, 1, 1)
	j, err := Plan[steps, string]{Table: table, Idle: true, Empty: "nothing to do"}.Start(t.Context())
	require.NoError(t, err)
	got, err := j.Finish(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, "nothing to do", got)
	require.Empty(t, j.Steps.Work)
}
