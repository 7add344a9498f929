package maintainjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/maintain"
)

// The states of an index.
const (
	Ready     = "ready"
	Untrained = "untrained"
	// Unsupported is one that only stock Lance can refresh.
	Unsupported = "unsupported"
	// Unusable is one that has lost files, so that queries through it fail.
	Unusable = "unusable"
)

func (s *indexSurvey) describeProblem() string {
	switch s.State {
	case Unsupported:
		return fmt.Sprintf("index %q is left as it is, because %s. In pylance, dataset.optimize.optimize_indices(index_names=[%[1]q]) refreshes it", s.Name, s.Problem)
	case Untrained:
		return fmt.Sprintf("index %q cannot be trained yet: %s", s.Name, s.Problem)
	}
	return fmt.Sprintf("index %q is unusable, so build it again: %s", s.Name, s.Problem)
}

// ObstacleToRefresh says why an index that is not broken cannot be refreshed, if it cannot.
func ObstacleToRefresh(ctx context.Context, table *lance.Table, name string) (string, error) {
	s, err := surveyIndex(ctx, table, name, policy{Options: maintain.Options{Skip: []string{skipRetrain}}}, false)
	if err != nil || s.Problem == "" || s.State == Unusable {
		return "", err
	}
	return s.describeProblem(), nil
}

// indexSurvey is an index, and what it needs.
type indexSurvey struct {
	maintain.Index
	uncovered  *roaring.Bitmap
	canRefresh bool
	// dead counts the segments that cover nothing, and merge has those that are worth merging.
	dead  int
	merge []string
	// training is why it needs a model, if it does. An untrained index has no nextSettings.
	training     string
	nextSettings indexkind.Settings
	// oversized says that a compaction could not merge its segments before the training.
	oversized bool
}

// surveyIndex gives an error only if the store does. What is wrong with the index is its State.
func surveyIndex(ctx context.Context, table *lance.Table, name string, policy policy, maySample bool) (*indexSurvey, error) {
	segments, err := indexmeta.Existing(ctx, table, name)
	if err != nil {
		return nil, err
	}
	s := &indexSurvey{uncovered: indexmeta.Fragments(table)}
	s.Index = maintain.Index{Name: name, Settings: indexkind.Settings{}, State: Ready, Segments: len(segments), Coverage: 1}
	for i := range segments {
		if err := indexmeta.Complete(ctx, table, &segments[i]); err != nil {
			return nil, err
		}
		described := indexmeta.Describe(table, lance.IndexSegment{FieldIDs: segments[i].FieldIDs, Files: segments[i].Files})
		s.Type, s.Column, s.Bytes = registry.NameOf(segments[i]), described.Column, s.Bytes+described.Bytes()
		if s.uncovered.AndNot(segments[i].Fragments); segments[i].Fragments.IsEmpty() {
			s.dead++
		}
	}
	s.UncoveredRows = indexmeta.LiveRows(table, s.uncovered.ToArray())
	if s.Rows = table.CountRows() - s.UncoveredRows; s.UncoveredRows > 0 {
		s.Coverage = float64(s.Rows) / float64(table.CountRows())
	}

	state := Unusable
	if err = indexmeta.CheckFiles(ctx, table, segments); err == nil {
		state, err = Unsupported, s.examine(ctx, table, segments, policy, maySample)
	}
	if errclass.Retryable(err) {
		return nil, fmt.Errorf("index %q: %w", name, err)
	} else if err != nil {
		if errors.Is(err, indexkind.ErrUnreadable) {
			state = Unusable
		}
		s.State, s.Problem, s.canRefresh = state, err.Error(), false
	}
	return s, nil
}

// examine fails if the index is not one that we can build.
func (s *indexSurvey) examine(ctx context.Context, table *lance.Table, segments []lance.IndexSegment, policy policy, maySample bool) error {
	kind, err := registry.Require(ctx, table, segments[0])
	if err != nil {
		return err
	}
	column, _ := table.ColumnByID(segments[0].FieldIDs[0])
	stored, specs, err := indexmeta.Stored(ctx, table, kind, column, segments)
	if err != nil {
		return err
	} else if _, err := indexmeta.Disjoint(segments); err != nil {
		return err
	}
	spec := specs[len(specs)-1]
	for _, param := range indexkind.Describe(kind) {
		if value, ok := spec.Settings[param.Name]; ok && !param.Tuning {
			s.Settings[param.Name] = value
		}
	}
	// The job judges the memory. With OnlyImports a trainer reads no row.
	retrainer, trains := kind.(indexkind.Retrainer)
	target := indexkind.Target{
		Table: table, Column: column.Path, Type: column.Field.Type, OnlyImports: trains, Memory: 1 << 40,
		Rows: table.CountRows(), SegmentRows: min(table.CountRows(), indexjob.MaxSegmentRows),
	}
	err = kind.Prepare(ctx, new(spec), target)
	if !spec.Adopted && !errclass.Retryable(err) {
		if s.State = Untrained; err != nil {
			s.Problem = err.Error()
		} else if !policy.skips(skipIndex) {
			s.training = "it has never been trained"
		}
		return nil
	} else if err != nil || policy.skips(skipIndex) {
		return err
	}
	s.canRefresh, s.merge = true, indexjob.SegmentsToMerge(table, segments, specs, s.UncoveredRows)
	if !trains || policy.skips(skipRetrain) || slices.ContainsFunc(specs, func(spec indexkind.Spec) bool { return !spec.Adopted }) {
		return nil
	}
	reason, settings, err := retrainer.Outgrown(ctx, stored, target)
	if err != nil {
		return err
	}
	// Only an index with work ahead is held to the budget: a larger machine may have built it.
	var oversized string
	if reason != "" || s.UncoveredRows > 0 || len(s.merge) > 1 {
		budgeted := target
		budgeted.Memory = policy.limits.Resolve().Memory
		oversized, settings, err = retrainer.Oversized(ctx, stored, budgeted, settings)
	}
	if reason = cmp.Or(reason, oversized); err == nil && reason == "" && maySample && s.UncoveredRows > 0 {
		reason, err = retrainer.Drifted(ctx, stored, target)
	}
	// A table that has shrunk may have too few rows to train on.
	if reason != "" && kind.Prepare(ctx, &indexkind.Spec{Settings: settings, IndexVersion: spec.IndexVersion}, target) == nil {
		s.training, s.nextSettings, s.oversized = reason, settings, oversized != ""
	}
	return err
}
