// Package mergecolumns is the command that joins new columns into a Lance table, or updates existing ones.
package mergecolumns

import (
	"cmp"
	"context"
	"io"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Program is lancebeam mergecolumns.
var Program = cli.Program{Name: "mergecolumns", Commands: []cli.Command{{
	Name:    "merge",
	Summary: "Add or update columns of a table from files, matching rows by a key.",
	Usage:   "--dataset URI --input PATH --on _rowaddr|_rowid|COLUMN,... [flags]",
	Examples: []string{
		"mergecolumns --dataset docs.lance --input scores.csv --on id",
		"mergecolumns --dataset docs.lance --input scores.csv --on id --explain",
		"mergecolumns --dataset paragraphs.lance --input labels.parquet --on doc,para",
		"mergecolumns --dataset s3://lake/docs.lance --input 's3://lake/tags/*.parquet' --on _rowaddr --dataset_version 12",
		"mergecolumns --dataset docs.lance --input vectors.jsonl --on id --column_type 'embedding=float32[128]'",
		"mergecolumns --dataset docs.lance --input today.parquet --on id --columns embedding --update",
	},
	Setup: setup,
}}}

func setup(c *cli.Call) func(context.Context) error {
	var options columns.Options
	var on, rightOn cli.Lists
	f := c.Flags
	c.TableFlags()
	f.Var(&on, "on", "the table's key, as `A,B`: one column or more, _rowid or _rowaddr; can be repeated")
	c.OfferColumns("on", lanceio.RowID, lanceio.RowAddress)
	f.Var(&rightOn, "right_on", "the input's key columns, as `A,B`; can be repeated (default: named as in --on)")
	f.BoolVar(&options.Update, "update", false, "overwrite existing columns in the matched rows; columns that do not exist are still added")
	f.BoolVar(&options.AllowEmpty, "allow_empty", false, "succeed, and commit nothing, if the input has no rows")
	input := c.InputFlags("the input's columns to merge (default: all but the key)")
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()

	return func(ctx context.Context) error {
		if err := c.Require(ctx, "dataset", "input", "on"); err != nil {
			return err
		}
		in, err := input()
		if err != nil {
			return err
		}
		options.Columns, options.Types, options.Pinned = in.Columns, in.Types, f.Lookup("dataset_version").Value.String() != ""
		var opened *lance.Table
		return cli.Job[columnjob.Job, columns.Summary, *columnjob.Plan]{
			Plan: func(table *lance.Table, how job.Options) (*columnjob.Plan, error) {
				opened = cmp.Or(opened, table) // the input's addresses refer to it, however often the job is planned
				options.OnColumns, options.RightOnColumns = keyNames(opened, on, rightOn)
				return columnjob.PlanFiles(ctx, opened, in.Input, options, how)
			},
			Graph: graph.Columns,
			Explain: func(plan *columnjob.Plan) error {
				e, err := plan.Explain(ctx)
				if err != nil {
					return err
				}
				c.Warn(e.Warnings)
				return c.Print(e, func(w io.Writer) { printExplanation(w, e) })
			},
			Report: func(s columns.Summary) error {
				c.Warn(s.Warnings)
				return c.Print(mergeResult{s, c.Costs()}, func(w io.Writer) { printSummary(w, c, s) })
			},
		}.Run(ctx, c)
	}
}

type mergeResult struct {
	columns.Summary
	cli.Costs
}
