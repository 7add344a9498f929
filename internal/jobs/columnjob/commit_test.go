package columnjob_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

func each[In, Out any](t *testing.T, step func(context.Context, In) ([]Out, error), inputs ...In) (all []Out) {
	for _, in := range inputs {
		out, err := step(t.Context(), in)
		require.NoError(t, err)
		all = append(all, out...)
	}
	return all
}

func TestADetachedJobMayRepeatItsLastStep(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	table, err := lance.Create(ctx, filepath.Join(folder, "table"), array.NewJSONReader(strings.NewReader(`{"id": 7}`), schema))
	require.NoError(t, err)
	input := columns.Input{URI: filepath.Join(folder, "tags.csv")}
	require.NoError(t, os.WriteFile(input.URI, []byte("_rowaddr,tag\n0,a\n"), 0o600))
	plan, err := columnjob.PlanFiles(ctx, table, input, columns.Options{On: lance.RowAddress}, job.Options{Cluster: true, Detached: true})
	require.NoError(t, err)
	started, err := plan.Start(ctx)
	require.NoError(t, err)

	j := started.Steps
	spilled := each(t, j.Scatter, each(t, j.Tasks, struct{}{})...)
	written := each(t, j.Assemble, each(t, j.Fill, each(t, j.Blocks, spilled)...))
	require.Len(t, each(t, j.Commit, written, written), 1)
	latest, err := table.Latest(ctx)
	require.NoError(t, err)
	require.Equal(t, table.Version()+1, latest.Version())

	j.ID = "00000000-0000-4000-8000-000000000000"
	_, err = j.Commit(ctx, written)
	require.ErrorIs(t, err, os.ErrNotExist, "a job that lost its records without a commit has failed")
}
