package compactjob

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/tiers"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// remapShare keeps a segment from being remapped to drop the deleted rows of less than a tenth of it.
const remapShare = 10

// PlanTiered plans the compaction for a table that is compacted often. It joins small
// fragments by size, wherever they are, and counts in the segments that it would remap.
func PlanTiered(ctx context.Context, table *lance.Table, how job.Options) (*Plan, error) {
	return plan(ctx, table, compact.Options{}, how, func(p *Plan) ([]segment, error) { return p.chooseTiers(ctx, nil) })
}

// Forecast is what [PlanTiered] would do.
type Forecast struct {
	Settings Settings
	// Groups has the fragments that would be rewritten together.
	Groups []*roaring.Bitmap
	// Small counts the table's small fragments, and SmallRewritten those in the Groups.
	Small, SmallRewritten int
	// Bytes is the size of all the table's data files.
	Bytes    int64
	Indexes  []compact.Index
	Warnings []string
}

// ForecastTiered is for the table as it will be once the named indexes are refreshed.
func ForecastTiered(ctx context.Context, table *lance.Table, refreshed []string) (f Forecast, _ error) {
	p, err := newPlan(table, compact.Options{}, job.Options{})
	if err != nil {
		return f, err
	}
	segments, err := p.chooseTiers(ctx, refreshed)
	if err != nil {
		return f, err
	}
	f = Forecast{Settings: p.settings, Bytes: p.sources.bytes(), Small: p.settings.countSmall(p.sources), Warnings: p.outline.Warnings}
	if len(p.groups) == 0 {
		return f, nil
	}
	if _, err := p.rewriter(); err != nil {
		f.Warnings = append(f.Warnings, err.Error())
		return f, nil //nolint:nilerr // the rest of the table's maintenance can go on
	}
	for _, g := range p.groups {
		f.Groups, f.SmallRewritten = append(f.Groups, g.ids()), f.SmallRewritten+p.settings.countSmall(g)
	}
	_, f.Indexes = newSegments(segments, f.Groups)
	return f, nil
}

// SmallRows is the live rows from which a fragment is no longer small.
func (s Settings) SmallRows() int64 { return (s.TargetRows + 1) / 2 }

// Bounded reports whether one run may rewrite only so much.
func (s Settings) Bounded() bool { return s.MaxSourceFragments+s.MaxSourceRows+s.MaxSourceBytes > 0 }

func (s Settings) isSmall(f source) bool { return f.rows() < s.SmallRows() && f.bytes < s.MinBytes/2 }

func (s Settings) countSmall(g group) (n int) {
	for _, f := range g {
		if s.isSmall(f) {
			n++
		}
	}
	return n
}

// chooseTiers is [Plan.chooseGroups] by another rule.
func (p *Plan) chooseTiers(ctx context.Context, refreshed []string) ([]segment, error) {
	if err := p.loadSources(ctx, nil); err != nil {
		return nil, err
	}
	fragments := slices.DeleteFunc(slices.Clone(p.sources), func(f source) bool { return !p.settings.isSmall(f) && !p.settings.needsRewrite(f) })
	if len(fragments) < 2 && !slices.ContainsFunc(fragments, p.settings.needsRewrite) {
		return nil, nil
	}
	candidates := fragments.ids()
	segments, err := surveyIndexes(ctx, p.Table, candidates, refreshed)
	if err != nil {
		return nil, err
	}
	p.outline.Warnings = classify(fragments, segments, candidates)
	weigh(p.Table, fragments, segments)
	// Dictionaries are data, which is not read for a table that needs nothing.
	if len(p.settings.tiered(fragments)) > 0 {
		fragments = slices.DeleteFunc(fragments, func(f source) bool { return f.held })
		apart, err := keepDictionariesApart(ctx, p.Table, fragments, candidates)
		if err != nil {
			return nil, err
		}
		p.outline.Warnings = append(p.outline.Warnings, apart...)
	}
	return segments, p.takeGroups(p.settings.tiered(fragments))
}

// weigh tells each fragment of the largest segments that cover it.
func weigh(table *lance.Table, fragments []source, segments []segment) {
	for _, s := range segments {
		rows := indexmeta.LiveRows(table, s.Fragments.ToArray())
		for i := range fragments {
			if f := &fragments[i]; s.Fragments.Contains(f.ID) {
				if f.segmentRows = max(f.segmentRows, rows); !s.holdsRowIDs {
					f.remappedRows = max(f.remappedRows, rows)
				}
			}
		}
	}
}

// tiered chooses what to compact among fragments that are small or need a rewrite.
func (s Settings) tiered(fragments []source) (groups []group) {
	due, classes := map[int64]int64{}, map[string]group{}
	for _, f := range fragments {
		if !f.held {
			if classes[f.class] = append(classes[f.class], f); s.needsRewrite(f) {
				due[f.remappedRows] += f.PhysicalRows
			}
		}
	}
	isDue := func(f source) bool {
		return f.outdated || s.needsRewrite(f) && due[f.remappedRows]*remapShare >= f.remappedRows
	}
	size := func(f source) tiers.Size {
		if isDue(f) {
			return tiers.Size{Rows: f.rows()}
		}
		return tiers.Size{Rows: f.rows(), Cost: max(f.rows(), f.segmentRows)}
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		var small, large group
		for _, f := range classes[class] {
			if s.isSmall(f) {
				small = append(small, f)
			} else if isDue(f) {
				large = append(large, f)
			}
		}
		joined, _ := tiers.Choose(small, size)
		if len(joined) == 0 { // then at most one is due
			joined = slices.DeleteFunc(small, func(f source) bool { return !isDue(f) })
		}
		slices.SortFunc(joined, func(a, b source) int { return cmp.Compare(a.ID, b.ID) })
		groups = slices.Concat(groups, s.cut(joined), s.cut(large))
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return !slices.ContainsFunc(g, isDue) && len(s.outputs(g)) >= len(g) })
	slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a[0].ID, b[0].ID) })
	return groups
}
