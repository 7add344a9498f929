package pipelines_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/pipelines"
)

func TestEveryStageOfAVectorBuildShowsProgress(t *testing.T) {
	table, err := lanceio.Open(t.Context(), newSite(t).path("table"))
	require.NoError(t, err)
	left, tenths := map[string]int64{}, map[int64]bool{}
	how := pipelines.Options{Options: job.Options{Progress: func(p job.Progress) {
		if left[p.Stage] = p.Total - p.Done; p.Stage == "train" {
			tenths[10*p.Done/p.Total] = true
		}
	}}}
	settings := index.Settings{NumPartitions: 2, NumSubVectors: 4, NumBits: 4}
	_, err = pipelines.BuildIndex(t.Context(), table, index.Options{Type: "ivf_pq", Column: "v", Settings: settings}, how)
	require.NoError(t, err)
	require.Equal(t, map[string]int64{"sample": 0, "train": 0, "read": 0, "merge": 0}, left)
	require.Greater(t, len(tenths), 5)
}
