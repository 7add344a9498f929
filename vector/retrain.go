package vector

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/vector/internal/kernel"
	"github.com/lancebeam/lancebeam/vector/internal/model"
)

var _ indexkind.Retrainer = kind{}

const (
	// outgrownBy is how many times the rows, or the partitions, call for a new model.
	outgrownBy = 4
	// driftShare keeps less than a tenth of the rows from counting as drift.
	driftShare = 10
)

func liveRowsOf(table *lance.Table, fragments *roaring.Bitmap) (rows int64) {
	for id := range roaring.Values(fragments) {
		f, _ := table.Fragment(id)
		rows += f.PhysicalRows - f.DeletedRows
	}
	return rows
}

// vectorsPerRow guesses from an index of a multivector column. Its entries include those
// of deleted rows, so the few rows that are left of many must not be credited with all.
func vectorsPerRow(entries, covered, rows int64) float64 {
	return float64(entries) / float64(max(covered, rows/outgrownBy, 1))
}

// Outgrown judges the last segment's model, since that is the one that new rows get.
func (k kind) Outgrown(ctx context.Context, segments []indexkind.Stored, target indexkind.Target) (string, indexkind.Settings, error) {
	var p Params
	var modelID string
	// others is the rows of the segments with other models.
	var covered, others, entries int64
	for _, stored := range slices.Backward(segments) {
		spec, err := indexkind.Adopt(ctx, k, stored, indexkind.Settings{})
		if err != nil {
			return "", nil, err
		}
		if modelID == "" {
			p, modelID = paramsOf(spec), spec.ModelID
		}
		s, err := k.openSegment(ctx, stored)
		if err != nil {
			return "", nil, err
		}
		s.close()
		rows := liveRowsOf(target.Table, stored.Fragments)
		if covered, entries = covered+rows, entries+s.entries.Rows(); spec.ModelID != modelID {
			others += rows
		}
	}
	space, err := model.SpaceOf(target.Type, p.Metric)
	if err != nil {
		return "", nil, err
	}
	// A row without a vector needs no room in a partition, and one with several needs more.
	largest, perRow := target, int64(1)
	largest.SegmentRows = min(target.Rows-others, target.SegmentRows)
	if entries < covered {
		largest.SegmentRows = int64(float64(largest.SegmentRows) * float64(entries) / float64(covered))
	} else if space.Multi {
		perRow = max(int64(vectorsPerRow(entries, covered, target.Rows)), 1)
	}
	vectors := largest.SegmentRows * perRow
	has, wants := p.NumPartitions, k.defaultPartitions(indexkind.Spec{EntriesPerRow: perRow}, p, space, largest)
	p.NumPartitions = max(has, wants)
	var reason string
	switch {
	case wants >= outgrownBy*has:
		reason = fmt.Sprintf("the table has outgrown its model: %s vectors call for %d partitions, and it has %d", humanize.Comma(vectors), wants, has)
	case target.Rows > 0 && target.Rows >= outgrownBy*covered:
		reason = fmt.Sprintf("the table has outgrown its model: only %s of its %s rows are in the index", humanize.Comma(covered), humanize.Comma(target.Rows))
	}
	return reason, indexkind.SettingsOf(p), nil
}

// Oversized goes by the fullest partition, whose graph a merge must build in memory.
func (k kind) Oversized(ctx context.Context, segments []indexkind.Stored, target indexkind.Target, next indexkind.Settings) (string, indexkind.Settings, error) {
	if !k.hasGraphs() {
		return "", next, nil
	}
	p := paramsOf(indexkind.Spec{Settings: next})
	space, err := model.SpaceOf(target.Type, p.Metric)
	if err != nil {
		return "", nil, err
	}
	var modelID string
	var counts []int64
	var covered, others, entries int64
	for _, stored := range slices.Backward(segments) {
		s, err := k.openSegment(ctx, stored)
		if err != nil {
			return "", nil, err
		}
		if s.close(); modelID == "" {
			modelID, counts = s.model.ID(), make([]int64, s.model.Centroids.Rows)
		}
		rows := liveRowsOf(target.Table, stored.Fragments)
		if s.model.ID() != modelID {
			others += rows
			continue
		}
		covered, entries = covered+rows, entries+s.entries.Rows()
		for i := range counts {
			counts[i] += s.starts[i+1] - s.starts[i]
		}
	}
	perRow, share := 1.0, 1/float64(len(counts))
	if entries > 0 {
		share = float64(slices.Max(counts)) / float64(entries)
	}
	if space.Multi {
		perRow = vectorsPerRow(entries, covered, target.Rows-others)
	} else if entries < covered {
		perRow = float64(entries) / float64(covered)
	}
	fullest := int64(share * perRow * float64(min(target.Rows-others, target.SegmentRows)))
	most := k.nodesThatFit(p, space, pool.Limits{Memory: target.Memory})
	p.NumPartitions = max(p.NumPartitions, k.defaultPartitions(indexkind.Spec{EntriesPerRow: int64(math.Ceil(perRow))}, p, space, target))
	if fullest <= most {
		return "", indexkind.SettingsOf(p), nil
	}
	// Twice as many, so that the table can double before this comes up again.
	p.NumPartitions = max(p.NumPartitions, 2*len(counts))
	return fmt.Sprintf("the table has outgrown its graphs: a partition would have %s vectors, and a memory budget of %s has room for %s",
		humanize.Comma(fullest), humanize.IBytes(uint64(target.Memory)), humanize.Comma(most)), indexkind.SettingsOf(p), nil
}

// Drifted compares the newer rows with those of the oldest large segment, which
// stand in for the ones that the model was trained on.
func (k kind) Drifted(ctx context.Context, segments []indexkind.Stored, target indexkind.Target) (string, error) {
	table, uncovered := target.Table, roaring.New()
	for _, f := range table.Fragments() {
		uncovered.Add(f.ID)
	}
	var oldest *indexkind.Stored
	for i, s := range segments {
		uncovered.AndNot(s.Fragments)
		if liveRowsOf(table, s.Fragments)*driftShare >= target.Rows && (oldest == nil || s.TableVersion < oldest.TableVersion) {
			oldest = &segments[i]
		}
	}
	if oldest == nil {
		return "", nil
	}
	newer := []*roaring.Bitmap{uncovered}
	for _, s := range segments {
		if s.TableVersion > oldest.TableVersion {
			newer = append(newer, s.Fragments)
		}
	}
	if liveRowsOf(table, roaring.FastOr(newer...))*driftShare < target.Rows {
		return "", nil
	}
	s, c, err := k.openFor(ctx, *oldest, target.Type)
	if err != nil {
		return "", err
	}
	s.close()
	measure := func(fragments *roaring.Bitmap) (fit, error) {
		some, err := drawExamples(ctx, table, target.Column, c.Space, fitExamples, lance.IndexSegment{Fragments: fragments})
		if err != nil {
			return fit{}, err
		}
		matches := make([]kernel.Match, len(some.Vectors))
		err = c.Assign(ctx, some.points(c.Space), matches, 1)
		return fitOf(matches), err
	}
	usual, err := measure(oldest.Fragments)
	if err != nil || usual.Rows < minFitRows || usual.mean() <= 0 {
		return "", err
	}
	var bad fit
	for _, fragments := range newer {
		f, err := measure(fragments)
		if err != nil {
			return "", err
		}
		if rows := liveRowsOf(table, fragments); f.Rows >= minFitRows && f.mean() >= badFit*usual.mean() {
			bad.add(fit{Rows: rows, Error: f.mean() * float64(rows)})
		}
	}
	if bad.Rows*driftShare < target.Rows {
		return "", nil
	}
	return fmt.Sprintf("the table has drifted from its model: the squared distance of %s newer rows from its centroids is %.1f times that of the older ones",
		humanize.Comma(bad.Rows), bad.mean()/usual.mean()), nil
}
