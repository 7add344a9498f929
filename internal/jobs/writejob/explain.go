package writejob

import (
	"context"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/write"
)

// Explanation is what a write would do. The table's version is 0 if there is none.
type Explanation struct {
	engine.Explanation
	Mode write.Mode `json:"mode"`
	// InputRows is an estimate for text.
	InputRows   int64            `json:"input_rows"`
	Columns     []columns.Column `json:"columns"`
	FileVersion string           `json:"data_storage_version"`
	// RowsReplaced are those that an overwrite leaves behind in the older versions.
	RowsReplaced int64    `json:"rows_replaced"`
	Warnings     []string `json:"warnings,omitempty"`
}

// Explain reads nothing more.
func (p *Plan) Explain(ctx context.Context) (e Explanation, err error) {
	j := p.Steps
	e = Explanation{Mode: j.Mode, InputRows: p.input.Rows, FileVersion: string(j.Target.Version), Warnings: j.Warnings}
	if e.Explanation, err = engine.Explain(ctx, p.Table, nil, nil, p.Options); err != nil {
		return e, err
	}
	if j.Mode == write.Overwrite {
		e.RowsReplaced = p.Table.CountRows()
	}
	layout, err := j.Target.layout()
	if err != nil {
		return e, err
	}
	for _, f := range layout.Schema.Arrow().Fields() {
		e.Columns = append(e.Columns, columns.Column{Name: f.Name, Type: input.TypeName(f)})
	}
	return e, e.CheckWorkDir()
}
