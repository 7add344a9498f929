// Package maintainjob keeps a table healthy. It is a policy over the other jobs, and
// has no data path of its own:
//
//	survey   reads a table's metadata
//	steps    turns a survey into a list of jobs, each with its reason
//
// [Inspect] reports that list, and [Maintain] runs it.
package maintainjob

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/store"
)

const indexesAtOnce = 4

// survey is all that the choice of steps depends on.
type survey struct {
	table   *lance.Table
	policy  policy
	indexes []*indexSurvey
	// compaction is for the table as it is, or if refreshFirst as it will be after the refreshes.
	compaction   compactjob.Forecast
	refreshFirst bool
}

// newSurvey reads only metadata, unless it may sample an index's new vectors.
func newSurvey(ctx context.Context, table *lance.Table, policy policy, maySample bool) (s *survey, err error) {
	s = &survey{table: table, policy: policy}
	if s.indexes, err = surveyIndexes(ctx, table, policy, maySample); err != nil {
		return nil, err
	}
	return s, s.forecast(ctx)
}

func surveyIndexes(ctx context.Context, table *lance.Table, policy policy, maySample bool) ([]*indexSurvey, error) {
	names, err := indexmeta.Names(ctx, table)
	if err != nil {
		return nil, err
	}
	all := make([]*indexSurvey, len(names))
	return all, store.InParallel(ctx, len(names), indexesAtOnce, func(ctx context.Context, i int) (err error) {
		all[i], err = surveyIndex(ctx, table, names[i], policy, maySample)
		return err
	})
}

// forecast chooses the order. Compacting first spares the new rows' entries a remap. But
// only indexed fragments can join indexed ones, so if the new rows are about to do that,
// refreshing first spares their data a second rewrite.
func (s *survey) forecast(ctx context.Context) (err error) {
	if s.compaction, err = compactjob.ForecastTiered(ctx, s.table, nil); err != nil {
		return err
	}
	if s.policy.skips(skipCompact) {
		s.compaction.Groups, s.compaction.Indexes, s.compaction.Warnings = nil, nil, nil
		return nil
	}
	var refreshed []string
	for _, index := range s.indexes {
		switch {
		case index.training != "" || index.canRefresh && index.UncoveredRows >= s.compaction.Settings.SmallRows():
			return nil
		case index.canRefresh && !index.uncovered.IsEmpty():
			refreshed = append(refreshed, index.Name)
		}
	}
	if len(refreshed) == 0 {
		return nil
	}
	later, err := compactjob.ForecastTiered(ctx, s.table, refreshed)
	if slices.ContainsFunc(later.Groups, s.straddles) {
		s.compaction, s.refreshFirst = later, true
	}
	return err
}

// straddles reports whether an index covers some of the fragments and not others.
func (s *survey) straddles(group *roaring.Bitmap) bool {
	return slices.ContainsFunc(s.indexes, func(index *indexSurvey) bool {
		uncovered := group.AndCardinality(index.uncovered)
		return uncovered > 0 && uncovered < group.GetCardinality()
	})
}

// warnings returns what maintenance leaves undone, and why.
func (s *survey) warnings() []string {
	warnings := slices.Clone(s.compaction.Warnings)
	for _, index := range s.indexes {
		if index.State == Unsupported && index.UncoveredRows > 0 || index.State == Untrained && index.Problem != "" {
			warnings = append(warnings, index.describeProblem())
		}
	}
	return warnings
}

// Neglect is larger for a table that has waited longer for maintenance, since those
// gather fragments and deleted rows.
func Neglect(table *lance.Table) float64 {
	var deleted, all int64
	for _, f := range table.Fragments() {
		deleted, all = deleted+f.DeletedRows, all+f.PhysicalRows
	}
	return float64(len(table.Fragments())) - float64(all>>20) + 100*float64(deleted)/float64(cmp.Or(all, 1))
}
