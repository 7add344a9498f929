package maintainjob

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/base/printable"
	"github.com/lancebeam/lancebeam/maintain"
)

// The actions of a step.
const (
	actionCompact = "compact"
	actionRefresh = "refresh"
	actionMerge   = "merge"
	actionTrain   = "train"
	actionVerify  = "verify"
	actionCleanup = "cleanup"
)

type step struct {
	maintain.Step
	index *indexSurvey
	// merge has the segments that a refresh takes in.
	merge []string
}

func newStep(action string, index *indexSurvey, reason string) step {
	s := step{Step: maintain.Step{Action: action, Reason: reason}, index: index}
	if index != nil {
		s.Index, s.merge = index.Name, index.merge
	}
	return s
}

// Title returns a step's action, with its index if it has one.
func Title(s maintain.Step) string { return strings.TrimSpace(s.Action + " " + s.Index) }

// steps returns the jobs that change the table, in order.
func (s *survey) steps() []step {
	if len(s.compaction.Groups) == 0 {
		return indexSteps(s.indexes)
	}
	compaction := newStep(actionCompact, nil, s.whyCompact())
	var before, after []step
	for _, step := range indexSteps(s.indexes) {
		mergedAnyway := slices.ContainsFunc(s.compaction.Indexes, func(i compact.Index) bool {
			return i.Name == step.Index && i.SegmentsRemoved > i.SegmentsAdded
		})
		switch {
		case step.index.oversized:
			before = append(before, step)
		case step.Action == actionRefresh && s.refreshFirst:
			step.merge = nil // the compaction merges what it remaps
			before = append(before, step)
		case step.Action != actionMerge || !mergedAnyway:
			after = append(after, step)
		}
	}
	return slices.Concat(before, []step{compaction}, after)
}

func indexSteps(indexes []*indexSurvey) (steps []step) {
	for _, index := range indexes {
		if index.training != "" {
			steps = append(steps, newStep(actionTrain, index, index.training))
		} else if s, due := index.stepWithoutTraining(); due {
			steps = append(steps, s)
		}
	}
	return steps
}

func (s *indexSurvey) stepWithoutTraining() (_ step, due bool) {
	switch {
	case !s.canRefresh:
	case !s.uncovered.IsEmpty():
		return newStep(actionRefresh, s, printable.Counted(s.UncoveredRows, "row")+" not covered"), true
	case len(s.merge) > 1:
		return newStep(actionMerge, s, fmt.Sprintf("%d of its %d segments are of similar size", len(s.merge), s.Segments)), true
	case s.dead > 0 && s.Segments > 1:
		return newStep(actionRefresh, s, printable.Counted(s.dead, "segment")+" with no rows left"), true
	}
	return step{}, false
}

func (s *survey) whyCompact() string {
	var deleted int64
	for _, group := range s.compaction.Groups {
		for _, id := range group.ToArray() {
			f, _ := s.table.Fragment(id)
			deleted += f.DeletedRows
		}
	}
	var reasons []string
	if version := s.compaction.Settings.FileVersion; version != s.table.FileVersion() {
		reasons = append(reasons, "the table's config asks for file version "+version)
	}
	if small := s.compaction.SmallRewritten; small > 1 {
		reasons = append(reasons, humanize.Comma(int64(small))+" small fragments")
	}
	if deleted > 0 {
		reasons = append(reasons, printable.Counted(deleted, "deleted row"))
	}
	return strings.Join(reasons, ", ")
}
