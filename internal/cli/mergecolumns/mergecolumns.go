// Package mergecolumns is the command that joins new columns into a Lance table, or updates existing ones.
package mergecolumns

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/columns"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/fileio/input"
	"github.com/lancebeam/lancebeam/internal/jobs/columnjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/internal/lance/lancefile/jsonb"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
)

// Program is lancebeam mergecolumns.
var Program = cli.Program{Name: "mergecolumns", Commands: []cli.Command{{
	Name:    "merge",
	Summary: "Join values that were computed elsewhere into a Lance table, in one transaction.",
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
	var from columns.Input
	var options columns.Options
	var on, rightOn cli.Lists
	f := c.Flags
	c.TableFlags()
	f.StringVar(&from.URI, "input", "", "a file, folder or glob of Parquet, Arrow IPC, CSV or JSON Lines, or a Lance table, as a path or `URI`")
	f.Var(&on, "on", "the table's key, as `A,B`: one column or more, _rowid or _rowaddr; repeats")
	c.OfferColumns("on", lanceio.RowID, lanceio.RowAddress)
	f.Var(&rightOn, "right_on", "the input's key columns, as `A,B`; repeats (default: named as in --on)")
	names := c.ColumnsFlag("those of the input to merge (default: all but the key)")
	f.BoolVar(&options.Update, "update", false, "the columns exist: set the matched rows, and keep the rest")
	types := f.StringArray("column_type", nil, "a new column's type, as `NAME=TYPE`, such as zip=string, meta=json or v=float32[128]; repeats")
	f.StringVar(&from.Delimiter, "delimiter", "", "CSV: the `CHARACTER` between fields, or tab (default: found out)")
	f.StringVar(&from.Decimal, "decimal", "", "text: the decimal `MARK`, . or , (default: found out)")
	f.StringVar(&from.DateOrder, "date_order", "", "text: the `ORDER` in 01/02/2024, dmy or mdy (default: found out)")
	f.StringVar(&from.Encoding, "encoding", "", "text: the encoding's `NAME`, such as windows-1252 (default: UTF-8 or UTF-16)")
	f.BoolVar(&from.Multiline, "multiline", false, "text: rows may span lines, even if the first ones do not")
	c.OfferPaths("input")
	c.Offer("delimiter", "tab")
	c.Offer("decimal", ".", ",")
	c.Offer("date_order", "dmy", "mdy")
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()

	return func(ctx context.Context) (err error) {
		if err := c.Require(ctx, "dataset", "input", "on"); err != nil {
			return err
		}
		if from.URI == "-" {
			return errclass.Usagef("--input cannot be standard input, since it is read in parallel: save it as a file first")
		}
		for _, name := range names(func(string) bool { return false }) {
			options.Columns = append(options.Columns, unquote(name))
		}
		if options.Types, err = parseTypes(*types); err != nil {
			return err
		}
		options.Pinned, from.StorageOptions = f.Lookup("dataset_version").Value.String() != "", c.StorageOptions()
		var opened *lance.Table
		return cli.Job[columnjob.Job, columns.Summary, *columnjob.Plan]{
			Plan: func(table *lance.Table, how job.Options) (*columnjob.Plan, error) {
				opened = cmp.Or(opened, table) // the input's addresses refer to it, however often the job is planned
				options.OnColumns, options.RightOnColumns = keyNames(opened, on, rightOn)
				return columnjob.PlanFiles(ctx, opened, from, options, how)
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

func parseTypes(stated []string) (map[string]arrow.DataType, error) {
	types := map[string]arrow.DataType{}
	for _, pair := range stated {
		at := strings.LastIndexByte(pair, '=')
		if at < 0 && pair == "" {
			continue
		} else if at < 1 {
			return nil, errclass.Usagef("--column_type takes NAME=TYPE, not %q", pair)
		}
		t, err := input.ParseType(pair[at+1:])
		if strings.EqualFold(strings.TrimSpace(pair[at+1:]), "json") {
			t = jsonb.TextType
		} else if err != nil {
			return nil, errclass.Usagef("--column_type: %w", err)
		}
		if earlier := types[pair[:at]]; earlier != nil && !arrow.TypeEqual(earlier, t) {
			return nil, errclass.Usagef("more than one type is stated for column %q", pair[:at])
		}
		types[pair[:at]] = t
	}
	return types, nil
}
