package engine

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/job"
)

type steps struct{ Config }

type file string

func (f file) TableOutput() workdir.Output { return workdir.Output(f) }

func TestOnlyAResultOrACommitProvesSuccess(t *testing.T) {
	failure := errors.New("the runner failed")
	publish := func(ctx context.Context, c Config) error { return c.Publish(ctx, "published") }
	nothing := func(context.Context, Config) error { return nil }
	refuse := func(ctx context.Context, c Config) error {
		_, err := Commit(ctx, c, nil, func() error { return nil }, func(context.Context, []file) error { return failure })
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

func TestARestartedJobCommitsTheFilesOfItsFirstAttempt(t *testing.T) {
	ctx, table := t.Context(), numbers.Table(t, 1, 1)
	j, err := Plan[steps, string]{Table: table, Identity: "test", Options: job.Options{Cluster: true}}.Start(ctx)
	require.NoError(t, err)
	var written, committed []file
	for range 2 {
		output, err := j.Steps.Work.NewDataFile(ctx)
		require.NoError(t, err)
		require.NoError(t, j.Steps.Work.Table.Join(string(output)).Put(ctx, nil))
		written = append(written, file(output))
		_, err = Commit(ctx, j.Steps.Config, []file{file(output)}, func() error { return nil }, func(ctx context.Context, files []file) error {
			committed = append(committed, files...)
			return j.Steps.Publish(ctx, "published")
		})
		require.NoError(t, err)
	}
	_, err = j.Finish(ctx, nil)
	require.NoError(t, err)
	require.Equal(t, []file{written[0], written[0]}, committed)
	require.FileExists(t, j.Steps.Work.Table.Join(string(written[0])).Key)
	require.NoFileExists(t, j.Steps.Work.Table.Join(string(written[1])).Key)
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
