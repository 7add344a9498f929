package pipelines_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/internal/store/storetest"
	"github.com/lancebeam/lancebeam/internal/testutil/pylance"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/maintain"
	"github.com/lancebeam/lancebeam/pipelines"
)

func maintainTable(ctx context.Context, table *lanceio.Table, _ site) error {
	options := maintain.Options{RetainVersions: 1}
	summary, err := pipelines.Maintain(ctx, table, options, pipelines.Options{})
	// If the refresh fails, the indexed fragments are joined without the new one, which is then too small to follow.
	return checkReport(err, summary.After.Fragments <= 2 && summary.After.Coverage == 1 && summary.After.Versions == 1, summary)
}

func TestMaintainGoesOnAfterAFaultAtAnyOperation(t *testing.T) {
	original, j := newSite(t), testJob{run: maintainTable}
	pylance.Python(t, "testdata/stock.py", "append", string(original))
	s := original.clone(t)
	stop := storetest.AtNth(s.root(), 0, nil)
	require.NoError(t, s.run(t, j))
	operations, judged := stop(), []string{"testdata/stock.py", "judge", "maintain"}
	random := rand.New(rand.NewPCG(seed, 0))
	for _, f := range faults {
		for n := 1 + random.IntN(4*stride); n <= operations; n += 4 * stride {
			s := original.clone(t)
			stop := f.inject(s, n)
			err := s.run(t, j)
			met := stop()
			require.NotErrorAs(t, err, new(wrongReport), "%s at %s", f.name, met)
			require.NoError(t, s.run(t, j), "%s at %s", f.name, met)
			judged = append(judged, string(s))
		}
	}
	pylance.Python(t, judged...)
	require.Greater(t, len(judged), 3)
	t.Logf("count: faults injected %d", len(judged)-3)
}
