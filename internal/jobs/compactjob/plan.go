// Package compactjob plans a compaction, and holds its steps:
//
//	Reserve                      sets the ids of the new fragments aside
//	Tasks, Rewrite, Assemble     live rows -> pieces -> a data file for each new fragment
//	Imports, Import, Divide,     old segments -> a new segment, by the steps of package
//	Merge, Join                  indexjob, with each address moved on the way in
//	Commit                       one Rewrite of fragments and segments
package compactjob

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/base/pool"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/internal/scratch"
	"github.com/lancebeam/lancebeam/job"
)

// The records of a run.
const (
	outlineRecord = "outline"
	tasksRecord   = "tasks"
	importsRecord = "imports"
	groupsRecord  = "groups"
)

const stageRewrite = "rewrite"

// Plan is a compaction whose version and tasks are fixed.
type Plan struct {
	engine.Plan[Job, compact.Summary]
	settings Settings
	sources  group
	groups   []group
	outline  outline
	copied   int64
}

// outline is what the first and the last step need to know.
type outline struct {
	// Groups number their new fragments from 0.
	Groups []rowids.Group
	// Dropped and Bytes are each group's deleted rows, and the size of its files.
	Dropped, Bytes []int64
	// Old has the segments that go into each new one.
	Old      [][]string
	Indexes  []compact.Index
	Warnings []string
}

// PlanCompaction chooses the fragments to rewrite, and the segments to remap.
func PlanCompaction(ctx context.Context, table *lance.Table, options compact.Options, how job.Options) (*Plan, error) {
	return plan(ctx, table, options, how, func(p *Plan) ([]segment, error) { return p.chooseGroups(ctx, options.ExcludedFragmentIDs) })
}

func newPlan(table *lance.Table, options compact.Options, how job.Options) (p *Plan, err error) {
	p = &Plan{}
	p.Options, p.Table, p.Identity, p.Steps.About = how, table, scratch.Fingerprint("compact"), "table "+table.URI()
	if p.settings, err = resolve(options, table.Config, lancefile.Version(table.FileVersion())); err != nil {
		if _, flags := resolve(options, func(string) string { return "" }, lancefile.Version(table.FileVersion())); flags == nil {
			return nil, fmt.Errorf("the table's config under %s* is not valid: %s", configPrefix, err.Error())
		}
		return nil, err
	}
	return p, nil
}

func plan(ctx context.Context, table *lance.Table, options compact.Options, how job.Options, choose func(*Plan) ([]segment, error)) (*Plan, error) {
	if err := table.CheckWritable(); err != nil {
		return nil, err
	}
	p, err := newPlan(table, options, how)
	if err != nil {
		return nil, err
	}
	segments, err := choose(p)
	if err != nil {
		return nil, err
	}
	p.Empty = compact.Summary{Version: table.Version(), Indexes: []compact.Index{}, Warnings: p.outline.Warnings}
	p.Recovered = func(version uint64) compact.Summary {
		return compact.Summary{Committed: true, Version: version, Indexes: p.outline.Indexes, Warnings: []string{"the compaction was committed, but its figures were lost"}}
	}
	// A detached job runs even so: its launcher expects a graph, and its user a result.
	p.Idle, p.Steps.FileVersion, p.Steps.ForceCopy = len(p.groups) == 0 && !how.Detached, lancefile.Version(p.settings.FileVersion), p.settings.Mode == forceCopy
	if p.Steps.Table, err = table.Excerpt(nil, nil); err != nil {
		return nil, err
	}
	imports, err := p.addRemaps(ctx, segments)
	if err != nil {
		return nil, err
	}
	tasks, err := p.addRewrites()
	p.Records = map[string]any{outlineRecord: p.outline, tasksRecord: tasks, importsRecord: imports}
	return p, err
}

func (p *Plan) upgrades() bool { return p.settings.FileVersion != p.Table.FileVersion() }

func (p *Plan) loadSources(ctx context.Context, excluded []uint32) (err error) {
	isExcluded, upgrades := roaring.BitmapOf(excluded...).Contains, p.upgrades()
	p.sources, err = pool.Map(ctx, pool.Limits{Waits: true}, p.Table.Fragments(), func(ctx context.Context, f lance.Fragment) (source, error) {
		bytes, err := p.Table.DataBytes(ctx, f.ID)
		return source{Fragment: f, bytes: bytes, held: isExcluded(f.ID), outdated: upgrades}, err
	})
	return err
}

// chooseGroups returns the segments that cover any fragment that it considered.
func (p *Plan) chooseGroups(ctx context.Context, excluded []uint32) ([]segment, error) {
	if err := p.loadSources(ctx, excluded); err != nil {
		return nil, err
	}
	// Only the indexes of what could be compacted without them are looked at.
	fragments, unbounded, candidates := p.sources, p.settings, roaring.New()
	unbounded.MaxSourceFragments, unbounded.MaxSourceRows, unbounded.MaxSourceBytes = 0, 0, 0
	for i, f := range fragments {
		hasNeighbour := i > 0 && p.settings.isCandidate(fragments[i-1]) || i+1 < len(fragments) && p.settings.isCandidate(fragments[i+1])
		if p.settings.isCandidate(f) && (hasNeighbour || p.settings.needsRewrite(f)) {
			candidates.Add(f.ID)
		}
	}
	segments, err := surveyIndexes(ctx, p.Table, candidates, nil)
	if err != nil {
		return nil, err
	}
	p.outline.Warnings = classify(fragments, segments, candidates)
	apart, err := keepDictionariesApart(ctx, p.Table, fragments, candidates)
	if err != nil {
		return nil, err
	}
	p.outline.Warnings = append(p.outline.Warnings, apart...)
	return segments, p.takeGroups(unbounded.groups(fragments))
}

// takeGroups takes on as many groups as one run may.
func (p *Plan) takeGroups(all []group) error {
	if p.groups = p.settings.withinBudget(all); len(p.groups) == 0 && len(all) > 0 {
		p.outline.Warnings = append(p.outline.Warnings, "the first group alone is above a max_source bound, so nothing is compacted: raise the bound")
	}
	if rewritten := len(slices.Concat(p.groups...)); p.upgrades() && rewritten < len(p.sources) {
		return errors.New(strings.Join(append([]string{fmt.Sprintf("moving to file version %s must rewrite all %d fragments, and only %d can be",
			p.settings.FileVersion, len(p.sources), rewritten)}, p.outline.Warnings...), ": "))
	}
	return nil
}

func (p *Plan) rewriter() (lance.Rewriter, error) {
	version := lancefile.Version(p.settings.FileVersion)
	if version == lancefile.Legacy {
		return lance.Rewriter{}, errors.New("the table has legacy files (version 0.1), which cannot be written: move it to a newer version with --data_storage_version 2.1")
	}
	rewriter, err := p.Table.Rewriter(version)
	if err != nil {
		return rewriter, fmt.Errorf("cannot compact table %s: %w", p.Table.URI(), err)
	}
	return rewriter, nil
}

func (p *Plan) addRewrites() ([]Task, error) {
	if len(p.groups) == 0 {
		return nil, nil
	}
	rewriter, err := p.rewriter()
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, g := range p.groups {
		rows += g.rows()
		p.outline.Dropped = append(p.outline.Dropped, g.sum(func(f source) int64 { return f.DeletedRows }))
		p.outline.Bytes = append(p.outline.Bytes, g.bytes())
	}
	p.Stages = slices.Insert(p.Stages, 0, progress.Stage{Name: stageRewrite, Total: rows})
	tasks, err := p.addTasks(rewriter)
	for _, task := range tasks {
		if task.Copy {
			p.copied += task.Size()
		}
	}
	return tasks, err
}

func (p *Plan) addRemaps(ctx context.Context, segments []segment) (imports []indexjob.Task, _ error) {
	var groups []*roaring.Bitmap
	for _, g := range p.groups {
		groups = append(groups, g.ids())
	}
	var merged [][]lance.IndexSegment
	merged, p.outline.Indexes = newSegments(segments, groups)
	var rows int64
	for i, old := range merged {
		var ids []string
		covered := roaring.New()
		for _, s := range old {
			ids = append(ids, s.UUID)
			covered.Or(s.Fragments)
		}
		remap := indexjob.Remap{Record: groupsRecord, Content: scratch.Fingerprint(p.Table.FragmentsFingerprint(covered.ToArray()), coverageOf(old))}
		build, tasks, err := indexjob.PlanRemap(ctx, p.Table, old, i, len(merged), remap, p.Options)
		if err != nil {
			return nil, fmt.Errorf("index %q: %w", old[0].Name, err)
		}
		p.Steps.Remaps, p.outline.Old, imports = append(p.Steps.Remaps, build), append(p.outline.Old, ids), append(imports, tasks...)
		rows += indexmeta.LiveRows(p.Table, covered.ToArray())
	}
	if rows > 0 {
		p.Stages = indexjob.RemapStages(rows)
	}
	return imports, nil
}

func coverageOf(segments []lance.IndexSegment) (all [][]uint32) {
	for _, s := range segments {
		all = append(all, s.Fragments.ToArray())
	}
	return all
}
