package compactjob

import (
	"context"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/engine"
)

// Explanation is what a compaction would do.
type Explanation struct {
	engine.Explanation
	Settings Settings         `json:"settings"`
	Groups   []ExplainedGroup `json:"groups"`
	// RowsCopied would have their pages copied, without being decoded.
	RowsCopied int64           `json:"rows_copied"`
	Indexes    []compact.Index `json:"indexes"`
	Warnings   []string        `json:"warnings,omitempty"`
}

// ExplainedGroup is neighbouring fragments that are rewritten together.
type ExplainedGroup struct {
	Fragments    []uint32 `json:"fragments"`
	Rows         int64    `json:"rows"`
	DeletedRows  int64    `json:"deleted_rows"`
	Bytes        int64    `json:"bytes"`
	NewFragments int      `json:"new_fragments"`
}

// Explain describes the plan.
func (p *Plan) Explain(ctx context.Context) (e Explanation, err error) {
	e = Explanation{Settings: p.settings, Groups: []ExplainedGroup{}, RowsCopied: p.copied, Indexes: p.outline.Indexes, Warnings: p.outline.Warnings}
	if e.Explanation, err = engine.Explain(ctx, p.Table, nil, nil, p.Options); err != nil || len(p.groups) == 0 {
		return e, err
	}
	for i, g := range p.groups {
		e.Groups = append(e.Groups, ExplainedGroup{g.ids().ToArray(), g.rows(), p.outline.Dropped[i], g.bytes(), len(p.outline.Groups[i].After)})
		e.Fragments, e.Rows, e.Bytes = e.Fragments+len(g), e.Rows+g.rows(), e.Bytes+g.bytes()
	}
	return e, e.CheckWorkDir()
}
