package vector

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
)

const (
	// fitExamples is how many old rows show how well a model can fit.
	fitExamples = 256
	// New rows fit badly if their error is this many times that of the old ones.
	badFit = 1.5
	// minFitRows keeps a few odd rows from raising the alarm.
	minFitRows = 32
)

// fit sums the squared distances of rows from their centroids.
type fit struct {
	Rows  int64   `json:"rows,omitempty"`
	Error float64 `json:"error,omitempty"`
}

func (f *fit) add(other fit) { f.Rows, f.Error = f.Rows+other.Rows, f.Error+other.Error }

func fitOf(matches []kernel.Match) fit {
	f := fit{Rows: int64(len(matches))}
	for _, match := range matches {
		f.Error += match.Distance
	}
	return f
}

func (f fit) mean() float64 { return f.Error / float64(max(f.Rows, 1)) }

func (f fit) warnings(usual float64) []string {
	if usual == 0 || f.Rows < minFitRows || f.mean() < badFit*usual {
		return nil
	}
	return []string{fmt.Sprintf("the new rows fit the index's model badly: their squared distance from its centroids is %.1f times "+
		"that of the older rows, so recall may fall; rebuild the index to train a new model", f.mean()/usual)}
}

// baselineError measures an adopted model on rows of the earliest segment that has
// it. Stock Lance records no figure that could serve. It is 0 if there are none.
func (k kind) baselineError(ctx context.Context, spec indexkind.Spec, target indexkind.Target) (float64, error) {
	segments, err := target.Table.Indexes(ctx)
	if err != nil {
		return 0, err
	}
	adopted := slices.IndexFunc(segments, func(s lance.IndexSegment) bool { return s.UUID == spec.ModelPath.Base() })
	if adopted < 0 {
		return 0, nil
	}
	name := segments[adopted].Name
	segments = slices.DeleteFunc(slices.Clone(segments), func(s lance.IndexSegment) bool { return s.Name != name || s.Fragments.IsEmpty() })
	slices.SortFunc(segments, func(a, b lance.IndexSegment) int { return cmp.Compare(a.Fragments.Minimum(), b.Fragments.Minimum()) })
	for _, segment := range segments {
		if f, err := k.fitOfSegment(ctx, segment, spec.ModelID, target); err != nil || f.Rows > 0 {
			return f.mean(), err
		}
	}
	return 0, nil
}

// fitOfSegment has no rows unless the segment has the given model.
func (k kind) fitOfSegment(ctx context.Context, segment lance.IndexSegment, modelID string, target indexkind.Target) (fit, error) {
	stored, err := indexkind.NewStored(target.Table, k, segment)
	if err != nil {
		return fit{}, err
	}
	s, c, err := k.openFor(ctx, stored, target.Type)
	if err != nil {
		return fit{}, err
	}
	if s.close(); c.ID() != modelID {
		return fit{}, nil
	}
	column, _ := target.Table.ColumnByID(segment.FieldIDs[0])
	old, err := drawExamples(ctx, target.Table, column.Path, c.Space, fitExamples, segment)
	if err != nil {
		return fit{}, err
	}
	matches := make([]kernel.Match, len(old.Vectors))
	err = c.Assign(ctx, old.points(c.Space), matches, 1)
	return fitOf(matches), err
}
