// Package load is the command that writes files to a Lance table.
package load

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/writejob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/write"
)

// Program is lancebeam load.
var Program = cli.Program{Name: "load", Commands: []cli.Command{{
	Name:    "load",
	Summary: "Write files to a new table, or append to or overwrite an existing one.",
	Usage:   "--dataset URI --input PATH [--mode create|append|overwrite] [flags]",
	Examples: []string{
		"load --dataset flights.lance --input flights.parquet",
		"load --dataset flights.lance --input 's3://lake/2026-*.csv.gz' --mode append",
	},
	Setup: setup,
}}}

type result struct {
	write.Summary
	cli.Costs
}

func setup(c *cli.Call) func(context.Context) error {
	var options write.Options
	f := c.Flags
	c.TableFlags()
	c.AllowNewTable()
	f.Lookup("dataset_version").Hidden = true
	mode := f.String("mode", string(write.Create), "the `MODE` for a table that exists: create refuses it, append adds to it, overwrite replaces its rows")
	c.Offer("mode", writejob.Modes()...)
	input := c.InputFlags("the input's columns to write (default: all)")
	f.BoolVar(&options.AllowEmpty, "allow_empty", false, "let an append succeed if the input is an empty file, or text without rows")
	f.Var(cli.Count(&options.MaxRowsPerFile), "max_rows_per_file", "the most rows in a fragment (default 1048576)")
	f.Var(cli.Size(&options.MaxBytesPerFile), "max_bytes_per_file", "the approximate size limit of a data file (default 90GiB)")
	f.StringVar(&options.DataStorageVersion, "data_storage_version", "", "the file `VERSION`: 2.0, 2.1 or 2.2 (default: the table's, or 2.2)")
	c.Offer("data_storage_version", "2.0", "2.1", "2.2")
	f.BoolVar(&options.EnableStableRowIDs, "enable_stable_row_ids", false, "give a new table row ids that survive updates and compaction")
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()

	return func(ctx context.Context) error {
		if err := c.Require(ctx, "dataset", "input"); err != nil {
			return err
		} else if f.Lookup("dataset_version").Value.String() != "" {
			return errclass.Usagef("this command works on the newest version, so it takes no --dataset_version")
		}
		in, err := input()
		if err != nil {
			return err
		}
		options.Mode, options.Columns, options.Types = write.Mode(strings.ToLower(*mode)), in.Columns, in.Types
		return cli.Job[writejob.Job, write.Summary, *writejob.Plan]{
			Plan: func(table *lance.Table, how job.Options) (*writejob.Plan, error) {
				return writejob.PlanFiles(ctx, table, in.Input, options, how)
			},
			Graph: graph.Load,
			Explain: func(plan *writejob.Plan) error {
				e, err := plan.Explain(ctx)
				if err != nil {
					return err
				}
				c.Warn(e.Warnings)
				return c.Print(e, func(w io.Writer) { printExplanation(w, e) })
			},
			Report: func(s write.Summary) error {
				c.Warn(s.Warnings)
				return c.Print(result{s, c.Costs()}, func(w io.Writer) { printSummary(w, c, s) })
			},
		}.Run(ctx, c)
	}
}

func printSummary(w io.Writer, c *cli.Call, s write.Summary) {
	if !s.Committed {
		fmt.Fprintln(w, "The input has no rows, so nothing was committed.")
		return
	}
	done := map[write.Mode]string{write.Create: "Created the table", write.Append: "Appended to the table", write.Overwrite: "Overwrote the table"}
	fmt.Fprintf(w, "%s as version %d.\n  %s in %s, %s, in %s\n", done[s.Mode], s.Version,
		cli.Counted(s.Rows, "row"), cli.Counted(s.Fragments, "fragment"), cli.Bytes(s.Bytes), cli.Duration(c.Elapsed()))
	cli.ResumedLine(w, s.RowsResumed)
}

func printExplanation(w io.Writer, e writejob.Explanation) {
	if e.Mode == write.Create {
		cli.Line(w, "Table", "%s, which is new", e.Table)
	} else {
		cli.TableLine(w, e.Table, e.Version)
	}
	cli.Line(w, "Mode", "%s about %s rows, in file version %s", e.Mode, humanize.Comma(e.InputRows), e.FileVersion)
	if e.Mode == write.Overwrite {
		cli.Line(w, "Replaces", "%s, and every index", cli.Counted(e.RowsReplaced, "row"))
	}
	label := "Columns"
	for _, column := range e.Columns {
		cli.Line(w, label, "%s: %s", column.Name, column.Type)
		label = ""
	}
	cli.WorkLines(w, e.Explanation)
}
