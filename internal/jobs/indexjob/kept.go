package indexjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// matchKept makes the new segments fit the ones that stay, and in an incremental
// build has the last of them take in small ones. It returns the segments whose
// index version the new ones must have.
func (r *request) matchKept(ctx context.Context, options index.Options, kept []lance.IndexSegment) ([]lance.IndexSegment, error) {
	models := kept
	if len(kept) == 0 && options.Incremental {
		models = r.remove // an index that covers nothing still has its settings
	}
	if len(models) == 0 || len(r.segments) == 0 {
		return nil, nil
	}
	stored, specs, err := indexmeta.Stored(ctx, r.table, r.kind, r.column, models)
	if err != nil {
		return nil, fmt.Errorf("index %q: %w", r.name, err)
	}
	if r.spec, err = indexkind.Adopt(ctx, r.kind, stored[len(stored)-1], r.spec.Settings); err != nil {
		return nil, fmt.Errorf("index %q: %w", r.name, err)
	}
	if len(kept) == 0 || r.uncommitted && options.Fragments != nil {
		return kept, nil // several such builds would each renew the same segments
	}
	if options.Incremental && !r.uncommitted {
		if err := r.absorb(ctx, kept, specs); err != nil {
			return nil, err
		}
	}
	return kept, r.renewStale(ctx, stored, options.LanceVersion)
}

// inherit keeps the metric of the index that is built again, and notes what it was.
func (r *request) inherit(ctx context.Context, options index.Options, existing []lance.IndexSegment) error {
	if options.Incremental || r.spec.Adopted || len(existing) == 0 || !indexmeta.Replaceable(r.table, r.kind, r.column, existing[0]) {
		return nil
	}
	var metric string
	if inheritor, ok := r.kind.(indexkind.Inheritor); ok {
		stored, err := indexkind.NewStored(r.table, r.kind, existing[0])
		if err == nil {
			metric, err = inheritor.Metric(ctx, stored)
		}
		if s := r.spec.Settings; s.Text(indexkind.MetricSetting) == "" && s.Text(indexkind.ModelSetting) == "" {
			if r.spec.Settings = s.WithText(indexkind.MetricSetting, metric); err != nil {
				return fmt.Errorf("the metric of index %q cannot be kept, so give --metric: %w", r.name, err)
			}
		}
	}
	if len(r.remove) == len(existing) {
		r.notes.ReplacedType, r.notes.ReplacedMetric = registry.NameOf(existing[0]), metric
	}
	return nil
}

// renewStale writes anew, each by itself, the segments that stay and may hold
// old entries for the rows being indexed.
func (r *request) renewStale(ctx context.Context, kept []indexkind.Stored, release int) error {
	stale, err := indexmeta.NewStale(ctx, r.table, r.kind, r.name, r.column.ID)
	if err != nil {
		return err
	}
	if release == 0 {
		release, _ = r.table.StockRelease(ctx).Major()
	}
	if !r.uncommitted { // a separate commit assumes any release
		stale.Release = release
	}
	covered := roaring.New()
	for _, segment := range r.segments {
		covered.Or(indexmeta.IDs(segment.fragments))
	}
	for _, segment := range kept {
		if slices.ContainsFunc(r.remove, hasUUID(segment.UUID)) {
			continue
		}
		if mayHold, err := stale.MayHoldStaleEntries(ctx, segment, covered); err != nil {
			return err
		} else if mayHold {
			r.segments = append(r.segments, contents{imports: []lance.IndexSegment{segment.IndexSegment}})
			r.remove = append(r.remove, segment.IndexSegment)
		}
	}
	return nil
}

// absorb has the last new segment take in the small ones among those that stay,
// and any that is too old to stand beside it.
func (r *request) absorb(ctx context.Context, kept []lance.IndexSegment, specs []indexkind.Spec) error {
	unlabelled, err := indexmeta.Unlabelled(ctx, r.table)
	if err != nil {
		return err
	}
	last := &r.segments[len(r.segments)-1]
	var mergeable []lance.IndexSegment
	var rows []int64
	for i, segment := range kept {
		if slices.Contains(unlabelled, segment.UUID) {
			last.imports = append(last.imports, segment)
		} else if specs[i].MergeKey == r.spec.MergeKey {
			mergeable, rows = append(mergeable, segment), append(rows, indexmeta.LiveRows(r.table, segment.Fragments.ToArray()))
		}
	}
	small := absorbable(rows, liveRows(last.fragments))
	for i, segment := range mergeable {
		if r.merge == nil && slices.Contains(small, i) || r.merge != nil && slices.Contains(*r.merge, segment.UUID) {
			last.imports = append(last.imports, segment)
		}
	}
	r.remove = append(r.remove, last.imports...)
	return nil
}
