package indexjob

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/workdir"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// TableOutput returns what the commit must protect from clean-up.
func (j Joined) TableOutput() workdir.Output { return j.Folder }

// Commit is the last step: it commits all segments in one transaction, unless
// the job is Uncommitted, and publishes the summary.
func (b Build) Commit(ctx context.Context, group []Joined) ([]index.Summary, error) {
	if b.UpToDate {
		return b.publish(ctx, b.emptySummary())
	}
	group, err := engine.Complete(group, b.Segments)
	if err != nil {
		return nil, err
	}
	kind, err := registry.Named(b.Kind)
	if err != nil {
		return nil, err
	}
	var o outline
	var summary index.Summary
	load := func() error { return b.Work.Load(ctx, outlineRecord, &o) }
	if committed, err := engine.Commit(ctx, b.Config, group, load, func(ctx context.Context, group []Joined) error {
		summary = b.summarise(kind, o, group)
		return b.commit(ctx, kind, &summary, o.Remove)
	}); !committed {
		return nil, err
	}
	return b.publish(ctx, summary)
}

func (b Build) publish(ctx context.Context, summary index.Summary) ([]index.Summary, error) {
	var result any = summary
	if b.Uncommitted && b.Detached {
		lines := engine.Lines{}
		for _, segment := range summary.Segments {
			lines = append(lines, segment)
		}
		result = lines
	}
	return []index.Summary{summary}, b.Publish(ctx, result)
}

func (b Build) emptySummary() index.Summary {
	return index.Summary{Name: b.Name, Type: b.Kind, Column: b.Column, Version: b.Table.Version, Segments: []index.Segment{}}
}

func (b Build) summarise(kind indexkind.Kind, o outline, group []Joined) index.Summary {
	summary := b.emptySummary()
	summary.ReplacedType, summary.ReplacedMetric, summary.Warnings = o.Notes.ReplacedType, o.Notes.ReplacedMetric, o.Notes.Warnings
	if _, measures := kind.(indexkind.Inheritor); measures {
		summary.Metric = b.Spec.Settings.Text(indexkind.MetricSetting)
	}
	var totals Totals
	for i, joined := range group {
		segment := o.Segments[i]
		segment.UUID, segment.Type = path.Base(string(joined.Folder)), b.Kind
		segment.DetailsURL, segment.Details = joined.Output.DetailsURL, append([]byte{}, joined.Output.Details...)
		segment.CreatedAt = time.Now().UTC().Truncate(time.Millisecond)
		segment.Files = joined.Output.Files
		totals.add(joined.Totals)
		summary.Segments = append(summary.Segments, segment)
		summary.Fragments, summary.Bytes = summary.Fragments+len(segment.Fragments), summary.Bytes+segment.Bytes()
		for _, warning := range joined.Output.Warnings {
			if !slices.Contains(summary.Warnings, warning) {
				summary.Warnings = append(summary.Warnings, warning)
			}
		}
	}
	summary.Rows, summary.RowsRead, summary.RowsResumed, summary.Skipped = totals.Rows, totals.Read, totals.Resumed, totals.Skipped
	return summary
}

func (b Build) commit(ctx context.Context, kind indexkind.Kind, summary *index.Summary, remove []string) error {
	// The commit is judged from the version that was read, or if a clean-up has
	// removed that, from the newest.
	table, err := indexmeta.OpenVersion(ctx, b.Table.URI, b.Table.StorageOptions, b.Table.Version)
	if errors.Is(err, errclass.ErrNotFound) {
		table, err = indexmeta.OpenVersion(ctx, b.Table.URI, b.Table.StorageOptions, 0)
	}
	if err != nil {
		return err
	}
	change := lance.CreateIndex{Traits: kind.Traits().Traits}
	for _, segment := range summary.Segments {
		change.Add = append(change.Add, indexmeta.Metadata(segment))
	}
	if err := indexmeta.CheckFiles(ctx, table, change.Add); err != nil || b.Uncommitted {
		return err
	}
	existing, err := indexmeta.Named(ctx, table, b.Name)
	if err != nil {
		return err
	}
	if len(change.Add) == 0 || !slices.ContainsFunc(existing, hasUUID(change.Add[0].UUID)) {
		if err := b.dropChanged(ctx, table, summary.Segments, change.Add); err != nil {
			return err
		}
		if change.Remove, err = b.replaced(existing, remove, change.Add); err != nil {
			return err
		}
		if table, err = table.Commit(ctx, lance.Transaction{ID: b.ID, Operation: change}); err != nil {
			return err
		}
	}
	summary.Committed, summary.Version, summary.Replaced = true, table.Version(), len(remove)
	noteLostCoverage(ctx, table, summary)
	return nil
}

func hasUUID(id string) func(lance.IndexSegment) bool {
	return func(s lance.IndexSegment) bool { return s.UUID == id }
}

// replaced returns the segments with the given ids, which the job saw at its
// start. No other may be in the way of the added ones.
func (b Build) replaced(existing []lance.IndexSegment, ids []string, added []lance.IndexSegment) (replaced []lance.IndexSegment, _ error) {
	after := slices.Clone(added)
	for _, segment := range existing {
		if slices.Contains(ids, segment.UUID) {
			replaced = append(replaced, segment)
		} else {
			after = append(after, segment)
		}
	}
	if len(replaced) != len(ids) {
		return nil, errclass.Conflictf("another writer replaced or dropped index %q during the build", b.Name)
	}
	if _, err := indexmeta.Disjoint(after); err != nil {
		return nil, errclass.Conflictf("another writer added to index %q during the build: %v", b.Name, err)
	}
	return replaced, nil
}

// dropChanged takes the fragments that were rewritten before table's version out
// of the new segments.
func (b Build) dropChanged(ctx context.Context, table *lance.Table, segments []index.Segment, added []lance.IndexSegment) error {
	if _, ok := table.ColumnByID(b.FieldID); !ok {
		return fmt.Errorf("column %q was dropped during the build", b.Column)
	}
	for i, segment := range segments {
		changes, err := indexmeta.Changes(ctx, table, segment)
		if err != nil {
			return err
		}
		for _, change := range changes {
			if change.Gone || len(changes) == len(segment.Fragments) {
				return errclass.Conflictf("the table changed during the build: %s", change)
			}
			added[i].Fragments.Remove(change.Fragment)
		}
	}
	return nil
}

// noteLostCoverage tells the user of fragments that the commit had to leave out.
// It cannot fail, because by now the commit exists.
func noteLostCoverage(ctx context.Context, table *lance.Table, summary *index.Summary) {
	committed, _ := indexmeta.Named(ctx, table, summary.Name)
	for i, segment := range summary.Segments {
		at := slices.IndexFunc(committed, hasUUID(segment.UUID))
		if at < 0 {
			continue
		}
		lost := indexmeta.Metadata(segment).Fragments
		lost.AndNot(committed[at].Fragments)
		if lost.And(indexmeta.Fragments(table)); !lost.IsEmpty() {
			summary.Warnings = append(summary.Warnings, fmt.Sprintf(
				"the column changed during the build in fragments %s, which are not covered: an incremental build adds them", indexmeta.Format(lost)))
			summary.Fragments -= int(lost.GetCardinality())
			summary.Segments[i] = indexmeta.Describe(table, committed[at])
		}
	}
}
