package indexjob

import (
	"context"
	"slices"

	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/index/indexkind"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/lance"
)

// Explanation is what a build, a merge or a training would do.
type Explanation struct {
	engine.Explanation
	Name     string             `json:"name"`
	Type     string             `json:"type"`
	Column   string             `json:"column"`
	Settings indexkind.Settings `json:"settings"`
	// Trains says that a model is trained first, on about SampleRows rows.
	Trains     bool  `json:"trains"`
	SampleRows int64 `json:"sample_rows"`
	// Segments are the new ones. The existing ones that are Merged are read into them.
	Segments []ExplainedSegment `json:"segments"`
	Merged   []ExplainedSegment `json:"merged"`
	// The commit, if the job Commits, removes the Replaced segments and leaves the Kept.
	Replaced []ExplainedSegment `json:"replaced"`
	Kept     []ExplainedSegment `json:"kept"`
	Commits  bool               `json:"commits"`
	// Model is where a job that only trains stores its model.
	Model string `json:"model,omitempty"`
	// IndexVersion is that of the new segments.
	IndexVersion int32    `json:"index_version"`
	Warnings     []string `json:"warnings,omitempty"`
}

// ExplainedSegment is a segment in brief. A new one has only its fragments and rows.
type ExplainedSegment struct {
	UUID      string   `json:"uuid,omitempty"`
	Type      string   `json:"type,omitempty"`
	Column    string   `json:"column,omitempty"`
	Fragments []uint32 `json:"fragments"`
	Rows      int64    `json:"rows"`
	Bytes     int64    `json:"bytes,omitempty"`
}

// Explain describes the plan, and measures what it reads.
func (p *Plan) Explain(ctx context.Context) (e Explanation, err error) {
	r := p.request
	e = Explanation{
		Name: r.name, Type: indexkind.Name(r.kind), Column: r.column.Path, Settings: indexkind.Settings{},
		Trains: p.Steps.Trains, Segments: []ExplainedSegment{}, Commits: !p.Steps.UpToDate && !r.uncommitted, Model: r.modelOutput,
		IndexVersion: r.spec.IndexVersion, Warnings: r.notes.Warnings,
	}
	// A kind may keep more in its settings than a user can give.
	for _, param := range indexkind.Describe(r.kind) {
		if value, ok := p.Steps.Spec.Settings[param.Name]; ok {
			e.Settings[param.Name] = value
		}
	}
	var read []lance.Fragment
	var merged []lance.IndexSegment
	for _, segment := range r.segments {
		read, merged = append(read, segment.fragments...), append(merged, segment.imports...)
		if ids := segment.covered().ToArray(); r.modelOutput == "" {
			e.Segments = append(e.Segments, ExplainedSegment{Fragments: ids, Rows: indexmeta.LiveRows(r.table, ids)})
		}
	}
	if e.Explanation, err = engine.Explain(ctx, r.table, read, []string{r.column.Path}, r.how); err != nil {
		return e, err
	}
	if err := e.CheckWorkDir(); err != nil && !p.Idle {
		return e, err
	}
	if e.Trains {
		e.SampleRows = min(r.kind.(indexkind.Trainer).SampleRows(r.spec), e.Rows)
	}
	kept, err := indexmeta.Named(ctx, r.table, r.name)
	if err != nil {
		return e, err
	}
	var replaced []lance.IndexSegment
	if e.Commits {
		replaced = r.remove
	}
	kept = slices.DeleteFunc(kept, func(s lance.IndexSegment) bool { return slices.ContainsFunc(replaced, hasUUID(s.UUID)) })
	e.Merged, e.Replaced, e.Kept = r.inBrief(merged), r.inBrief(replaced), r.inBrief(kept)
	return e, nil
}

func (r *request) inBrief(segments []lance.IndexSegment) []ExplainedSegment {
	brief := make([]ExplainedSegment, len(segments))
	for i, segment := range segments {
		s := indexmeta.Describe(r.table, segment)
		brief[i] = ExplainedSegment{s.UUID, s.Type, s.Column, s.Fragments, s.Rows, s.Bytes()}
	}
	return brief
}
