package indexjob

import (
	"context"
	"path"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/progress"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/engine/blocks"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/rowids"
	"github.com/lancebeam/lancebeam/job"
)

// Remap is what a [Build] needs to make a segment for after a compaction.
type Remap struct {
	// Record will hold the compaction's groups, once their fragment ids are reserved.
	Record string
	// Content changes with the live rows of the old segments.
	Content string
}

// PlanRemap returns the steps and the tasks that make one segment of some committed
// ones, with their rows where a compaction will put them. The segment is number
// `number` of `count`. The steps still need the Config of the compaction's run.
func PlanRemap(
	ctx context.Context, table *lance.Table, old []lance.IndexSegment, number, count int, remap Remap, how job.Options,
) (Build, []Task, error) {
	described := make([]index.Segment, len(old))
	for i, segment := range old {
		described[i] = indexmeta.Describe(table, segment)
	}
	r, err := newMergeRequest(ctx, table, described, how)
	if err != nil {
		return Build{}, nil, err
	}
	limits := engine.LimitsOf(how).Resolve()
	if err := r.prepare(ctx, limits); err != nil {
		return Build{}, nil, err
	}
	subject, err := newSubject(table, r.column, r.kind, r.name)
	if err != nil {
		return Build{}, nil, err
	}
	subject.Spec = r.spec
	// Each share reads the deletions of all the segment's fragments, so shares are larger than a build's blocks.
	rows := indexmeta.LiveRows(table, r.segments[0].covered().ToArray())
	tasks, err := r.tasks([]index.Segment{{Rows: rows}}, blocks.Size(4*rows, limits.Threads))
	for i := range tasks {
		tasks[i].Segment = number
	}
	return Build{Subject: subject, Segments: count, Threads: limits.Threads, Remap: &remap}, tasks, err
}

// importInputs returns the groups that move a segment's rows, if any, and all that
// shapes the part that is made of a share of it.
func (b Build) importInputs(ctx context.Context, slice Slice) (compaction []rowids.Group, inputs []any, _ error) {
	if b.Remap == nil {
		return nil, []any{"import", slice, b.Table.Version}, nil
	}
	compaction, err := engine.Load[rowids.Group](ctx, b.Config, b.Remap.Record)
	return compaction, []any{"remap", slice.Segment.UUID, slice.Share, b.Remap.Content, compaction}, err
}

// Segment describes a finished segment for its commit, but for its fragments.
func (b Build) Segment(joined Joined) lance.IndexSegment {
	return lance.IndexSegment{
		UUID: path.Base(string(joined.Folder)), Name: b.Name, FieldIDs: []int32{b.FieldID}, IndexVersion: b.Spec.IndexVersion,
		DetailsURL: joined.Output.DetailsURL, Details: joined.Output.Details, Files: joined.Output.Files,
	}
}

// RemapStages returns the stages that remapping some rows reports.
func RemapStages(rows int64) []progress.Stage {
	return []progress.Stage{{Name: stageRead, Total: rows}, {Name: stageMerge, Total: rows}}
}
