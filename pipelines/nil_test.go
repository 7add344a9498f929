package pipelines_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/maintain"
	"github.com/lancebeam/lancebeam/pipelines"
	"github.com/lancebeam/lancebeam/splits"
	"github.com/lancebeam/lancebeam/transforms"
)

func errorOf[T any](_ T, err error) error { return err }

func TestATableThatIsNotOpenIsRefused(t *testing.T) {
	ctx, how, run, s := t.Context(), job.Options{}, pipelines.Options{}, beam.NewPipeline().Root()
	options := index.Options{Column: "id", Type: "ivf_flat", Settings: index.Settings{Model: t.TempDir()}}
	segments, on := []index.Segment{{}}, columns.Options{On: "id"}
	for _, table := range []*lanceio.Table{nil, {}} {
		for i, err := range []error{
			errorOf(index.List(ctx, table)),
			errorOf(index.Drop(ctx, table, "i")),
			errorOf(index.Commit(ctx, table, "i", segments)),
			errorOf(build.Index(ctx, table, options, how)),
			errorOf(build.Merge(ctx, table, segments, how)),
			errorOf(build.Verify(ctx, table, "i", how)),
			errorOf(splits.Plan(ctx, table, splits.Options{})),
			errorOf(columns.Commit(ctx, table, []columns.Merged{{}})),
			errorOf(columns.MergeFragment(ctx, table, 0, nil, 0, on)),
			errorOf(transforms.Read(s, table, splits.Options{})),
			errorOf(transforms.ReadAs[struct{ ID int64 }](s, table, splits.Options{})),
			errorOf(transforms.PrepareTraining(ctx, table, options, how)),
			errorOf(transforms.PrepareColumns(ctx, table, columns.Input{}, on, how)),
			errorOf(transforms.PrepareComputedColumns(ctx, table, arrow.NewSchema(nil, nil), on, how)),
			errorOf(pipelines.Compact(ctx, table, compact.Options{}, run)),
			errorOf(transforms.PrepareCompact(ctx, table, compact.Options{}, how)),
			errorOf(cleanup.Run(ctx, table, cleanup.Options{})),
			errorOf(pipelines.Maintain(ctx, table, maintain.Options{}, run)),
			errorOf(pipelines.Status(ctx, table, maintain.Options{}, run)),
			errorOf(pipelines.BuildIndex(ctx, table, options, run)),
			errorOf(pipelines.MergeColumns(ctx, table, columns.Input{}, on, run)),
		} {
			require.ErrorContains(t, err, "the table is not open", "call %d", i)
		}
	}
}

func TestNilArgumentsAreRefused(t *testing.T) {
	ctx, on := t.Context(), columns.Options{On: "id"}
	require.ErrorContains(t, errorOf(lanceio.Create(ctx, t.TempDir(), nil)), "rows is nil")
	empty, err := array.NewRecordReader(arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil), nil)
	require.NoError(t, err)
	table, err := lanceio.Create(ctx, t.TempDir(), empty)
	require.NoError(t, err)
	require.ErrorContains(t, errorOf(table.Append(ctx, nil)), "rows is nil")
	require.ErrorContains(t, errorOf(columns.MergeFragment(ctx, table, 0, nil, 0, on)), "rows is nil")
	require.ErrorContains(t, errorOf(transforms.PrepareComputedColumns(ctx, table, nil, on, job.Options{})), "batches is nil")
	require.ErrorContains(t, splits.Split{}.Each(ctx, splits.ReadOptions{}, nil), "is nil")
}
