package prune_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/query/filter"
	"github.com/lancebeam/lancebeam/internal/query/prune"
	"github.com/lancebeam/lancebeam/internal/testutil/numbers"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/zonemap"
)

func TestEachFragmentIsAnsweredByTheBestIndexThatCoversIt(t *testing.T) {
	ctx, table := t.Context(), (*lanceio.Table)(numbers.Table(t, 300, 100))
	for _, options := range []index.Options{
		{Name: "zones", Params: zonemap.Params{RowsPerZone: 10}, Fragments: []uint32{0, 1}},
		{Name: "tree", Type: "btree", Fragments: []uint32{0}},
	} {
		options.Column = "n"
		_, err := build.Index(ctx, table, options, job.Options{})
		require.NoError(t, err)
		table, err = table.Latest(ctx)
		require.NoError(t, err)
	}
	for _, c := range []struct {
		filter string
		// rows are those left of each fragment, and terms those still to test there.
		rows, terms   []int
		used, ignored int
	}{
		{"n IN (5, 105, 205)", []int{1, 10, 100}, []int{0, 1, 1}, 2, 0},
		{"n > 1000", []int{0, 0, 100}, []int{0, 0, 1}, 2, 0},
		{"n < 5 AND n % 2 = 0", []int{5, 0, 100}, []int{1, 1, 2}, 2, 0},
		{"(n < 5 AND n % 2 = 0) OR (n < 5 AND n % 2 = 1) OR (n BETWEEN 3 AND 7 AND n % 3 = 0) OR (n = 150 AND n % 5 = 0)",
			[]int{8, 10, 100}, []int{1, 1, 1}, 2, 0},
		{"n < 5 OR n % 2 = 0", []int{100, 100, 100}, []int{1, 1, 1}, 0, 2},
	} {
		f, err := filter.Compile(c.filter, table.Schema())
		require.NoError(t, err)
		p, err := prune.Search(ctx, (*lance.Table)(table), f)
		require.NoError(t, err)
		require.Len(t, p.Indexes, c.used, c.filter)
		require.Len(t, p.Ignored, c.ignored, c.filter)
		for i, fragment := range (*lance.Table)(table).Fragments() {
			rows, terms, err := p.Fragment(ctx, fragment)
			require.NoError(t, err)
			require.Equal(t, []int{c.rows[i], c.terms[i]}, []int{int(rows.GetCardinality()), len(terms)}, "%s in fragment %d", c.filter, i)
		}
	}
}
