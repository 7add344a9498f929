package exportjob

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

func TestOnlyTheFilesProveSuccessAndARerunWritesTheRest(t *testing.T) {
	ctx, options := t.Context(), splits.ExportOptions{Folder: t.TempDir(), Format: "csv"}
	all, err := splits.Plan(ctx, (*lanceio.Table)(numbers.Table(t, 4, 2)), splits.Options{MaxRows: 2})
	require.NoError(t, err)
	writeOne := func() (splits.ExportSummary, error) {
		plan, err := PlanExport(ctx, all.Splits, options, job.Options{})
		require.NoError(t, err)
		j, err := plan.Start(ctx)
		require.NoError(t, err)
		_, err = j.Steps.Write(ctx, j.Steps.Pending[0])
		return j.Finish(ctx, err)
	}
	_, err = writeOne()
	require.ErrorContains(t, err, "without writing part-000001")
	summary, err := writeOne()
	require.NoError(t, err)
	require.Equal(t, 1, summary.Reused)
	text, err := os.ReadFile(filepath.Join(options.Folder, summary.Files[1]))
	require.NoError(t, err)
	require.Equal(t, "n\n2\n3\n", string(text))

	_, err = PlanExport(ctx, all.Splits[:1], options, job.Options{})
	require.ErrorContains(t, err, "files of other splits")
}
