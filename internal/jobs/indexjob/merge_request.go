package indexjob

import (
	"context"
	"fmt"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// newMergeRequest asks for one uncommitted segment made of existing ones.
func newMergeRequest(ctx context.Context, table *lance.Table, segments []index.Segment, how job.Options) (*request, error) {
	if err := table.CheckOpen(); err != nil {
		return nil, err
	}
	if len(segments) == 0 {
		return nil, errclass.Usagef("there are no segments to merge")
	}
	r := &request{table: table, how: how, name: segments[0].Name, uncommitted: true}
	inputs, err := r.stillLive(ctx, segments)
	if err != nil {
		return nil, err
	}
	if r.kind, r.column, err = kindAndColumn(ctx, table, inputs[0]); err != nil {
		return nil, err
	}
	if err := indexmeta.CheckFiles(ctx, table, inputs); err != nil {
		return nil, err
	}
	_, specs, err := indexmeta.Stored(ctx, table, r.kind, r.column, inputs)
	if err != nil {
		return nil, err
	}
	for i, spec := range specs {
		if spec.MergeKey != specs[0].MergeKey {
			return nil, fmt.Errorf("segment %s has %s and segment %s has %s, so they cannot be merged: commit them together instead",
				inputs[0].UUID, specs[0].MergeKey, inputs[i].UUID, spec.MergeKey)
		}
	}
	covered, err := indexmeta.Disjoint(inputs)
	if err != nil {
		return nil, err
	}
	if covered.IsEmpty() && slices.ContainsFunc(segments, func(s index.Segment) bool { return len(s.Fragments) > 0 }) {
		return nil, fmt.Errorf("the data of every fragment has changed since the segments were built: build them again")
	}
	if !specs[0].Adopted {
		return nil, fmt.Errorf("index %q has not been trained, so there is nothing to merge: refresh it with --incremental", r.name)
	}
	r.spec, r.segments = specs[0], []contents{{imports: inputs}}
	return r, r.chooseVersion(ctx, 0, inputs)
}

// stillLive returns the segments, each claiming only the fragments that it is
// still right for.
func (r *request) stillLive(ctx context.Context, segments []index.Segment) ([]lance.IndexSegment, error) {
	committed, err := indexmeta.Segments(ctx, r.table)
	if err != nil {
		return nil, err
	}
	live := make([]lance.IndexSegment, len(segments))
	for i, segment := range segments {
		// The table keeps the coverage of its own segments up to date.
		if at := slices.IndexFunc(committed, hasUUID(segment.UUID)); at >= 0 {
			live[i] = committed[at]
			if err := indexmeta.Complete(ctx, r.table, &live[i]); err != nil {
				return nil, err
			}
			continue
		}
		changes, err := indexmeta.Changes(ctx, r.table, segment)
		if err != nil {
			return nil, fmt.Errorf("segment %s: %w", segment.UUID, err)
		}
		live[i] = indexmeta.Metadata(segment)
		for _, change := range changes {
			live[i].Fragments.Remove(change.Fragment)
		}
		if len(changes) > 0 {
			engine.Notef(r.how, "leaving out %d of the fragments of segment %s: %s", len(changes), segment.UUID, changes[0])
		}
	}
	return live, nil
}
