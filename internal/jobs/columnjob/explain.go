package columnjob

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob/colwriter"
)

// Explanation is what a merge would do. Which rows match is not known until it runs.
type Explanation struct {
	engine.Explanation
	// On and RightOn are OnColumns and RightOnColumns with commas between them.
	On             string   `json:"on"`
	RightOn        string   `json:"right_on"`
	OnColumns      []string `json:"on_columns"`
	RightOnColumns []string `json:"right_on_columns"`
	// AddressVersion is the version that the input's addresses refer to, if they are the key.
	AddressVersion uint64 `json:"address_version,omitempty"`
	// ColumnsRead are the table's: the key, and in an update the old values.
	ColumnsRead []string `json:"columns_read"`
	// InputFiles and InputBytes are as stored. InputRows is left out for text, which does not say.
	InputFiles int   `json:"input_files"`
	InputBytes int64 `json:"input_bytes"`
	InputRows  int64 `json:"input_rows,omitempty"`

	Columns     []columns.Column `json:"columns"`
	Update      bool             `json:"update"`
	FileVersion string           `json:"file_version"`
	// Indexes are those on an updated column, which lose the fragments with a match.
	Indexes  []string `json:"indexes"`
	Warnings []string `json:"warnings,omitempty"`
}

// Explain describes the plan, and measures what it reads.
func (p *Plan) Explain(ctx context.Context) (e Explanation, _ error) {
	r, plan := p.request, p.Steps.Plan
	if p.Steps.Empty != nil {
		return e, errors.New("the input has no rows, so there is nothing to explain")
	}
	target, err := plan.Open()
	if err != nil {
		return e, err
	}
	summary := p.Steps.describe(target)
	e = Explanation{
		On: strings.Join(plan.On, ","), RightOn: strings.Join(plan.RightOn, ","), OnColumns: plan.On, RightOnColumns: plan.RightOn,
		ColumnsRead: []string{}, Indexes: []string{},
		Columns: summary.Columns, Update: r.Update, FileVersion: string(plan.Version), Warnings: summary.Warnings,
	}
	if r.source != nil {
		e.AddressVersion = r.source.Version()
	}
	if len(plan.Basis) > 0 {
		e.ColumnsRead = append(e.ColumnsRead, plan.On...)
	}
	if r.Update {
		e.ColumnsRead = append(e.ColumnsRead, input.Names(target.Columns)...)
		if e.Indexes, err = r.indexesOn(ctx, plan); err != nil {
			return e, err
		}
	}
	if e.Explanation, err = engine.Explain(ctx, r.Table, r.Table.Fragments(), e.ColumnsRead, r.how); err != nil {
		return e, err
	}
	if err := e.CheckWorkDir(); err != nil {
		return e, err
	}
	err = e.measureInput(ctx, p.input)
	return e, err
}

// measureInput counts a fragment of a Lance table as a file.
func (e *Explanation) measureInput(ctx context.Context, in *input.Input) error {
	if !slices.ContainsFunc(in.Tasks, func(t input.Task) bool { return t.Text != nil }) {
		e.InputRows = in.Rows
	}
	files, fragments := map[string]int64{}, map[uint32]int64{}
	for _, task := range in.Tasks {
		if task.Block == nil {
			files[task.File.Path.String()] = task.File.Size
			continue
		}
		table, err := task.Block.Open(ctx)
		if err != nil {
			return err
		}
		for _, rows := range task.Block.Rows {
			if fragments[rows.Fragment], err = engine.StoredBytes(ctx, table, rows.Fragment, input.Names(table.Schema())); err != nil {
				return err
			}
		}
	}
	for _, size := range slices.AppendSeq(slices.Collect(maps.Values(files)), maps.Values(fragments)) {
		e.InputFiles, e.InputBytes = e.InputFiles+1, e.InputBytes+size
	}
	return nil
}

func (r *request) indexesOn(ctx context.Context, plan colwriter.Plan) ([]string, error) {
	segments, err := indexmeta.Segments(ctx, r.Table)
	names := []string{}
	for _, field := range plan.Fields {
		for _, segment := range segments {
			if slices.Contains(segment.FieldIDs, field.Id) && !slices.Contains(names, segment.Name) {
				names = append(names, segment.Name)
			}
		}
	}
	return names, err
}
