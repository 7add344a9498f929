package plansplits

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/engine"
	"github.com/lancebeam/lancebeam/internal/fileio/rowformat"
	"github.com/lancebeam/lancebeam/internal/jobs/exportjob"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/splits"
)

var readCommand = cli.Command{
	Name:    "read",
	Summary: "Print the rows of splits.\nWith --output FOLDER, run a pipeline that writes a file for each split.",
	Usage:   "[--format FORMAT] [--output FOLDER] [flags] FILE...",
	Examples: []string{
		"plansplits read splits.jsonl",
		"head -1 splits.jsonl | plansplits read --format csv -",
		"plansplits read --format parquet --output s3://bucket/export splits.jsonl",
	},
	TakesFiles: true,
	Setup: func(c *cli.Call) func(context.Context) error {
		var format rowformat.Format
		c.Flags.StringVar(&format.Name, "format", "", "the rows' `FORMAT`: "+cli.Or(rowformat.Names())+" (default: table, or jsonl with --json)")
		c.Offer("format", rowformat.Names()...)
		folder := c.Flags.String("output", "", "write a file for each split to the folder at this path or `URI`, not the rows to standard output")
		c.Flags.BoolVar(&format.ForSpreadsheet, "spreadsheet", false, "write CSV that is safe to open in a spreadsheet: no text can run as a formula")
		blobs := c.Flags.String("blobs", "", "`WHAT` to write of a blob: its bytes, or descriptors that say where they are (default: descriptors)")
		c.Offer("blobs", "bytes", "descriptors")
		c.OfferPaths("output")
		c.StorageFlag()
		c.JobFlags()
		return func(ctx context.Context) error {
			return read(ctx, c, withDefault(format, c.JSON), *folder, strings.ToLower(*blobs))
		}
	},
}

func withDefault(format rowformat.Format, asJSON bool) rowformat.Format {
	switch format.Name = strings.ToLower(format.Name); {
	case format.Name != "":
	case format.ForSpreadsheet:
		format.Name = "csv"
	case asJSON:
		format.Name = "jsonl"
	default:
		format.Name = "table"
	}
	return format
}

func read(ctx context.Context, c *cli.Call, format rowformat.Format, folder, blobs string) error {
	if folder == "-" {
		folder = ""
	}
	if err := format.Check(); err != nil {
		return err
	}
	how, err := c.JobOptions()
	switch {
	case err != nil:
		return err
	case blobs != "" && blobs != "bytes" && blobs != "descriptors":
		return errclass.Usagef("--blobs takes bytes or descriptors, not %q", blobs)
	case folder == "" && format.IsBinary() && term.IsTerminal(int(os.Stdout.Fd())):
		return errclass.Usagef("%s is a binary format and is not for a terminal: redirect it, or give --output", format.Name)
	case folder == "" && c.Flags.Changed("runner") && how.Runner != "direct":
		c.Note("--runner needs --output, so the splits are read in this process")
	}
	all, err := cli.ReadJSON[splits.Split](ctx, c, "splits", "plansplits --dataset URI")
	if err != nil {
		return err
	} else if len(all) == 0 {
		c.Note("there are no splits, so there are no rows")
	}
	if columns := exportjob.BlobColumns(ctx, all); blobs == "" && len(columns) > 0 {
		c.Note(fmt.Sprintf("only descriptors are written for the blobs in %s; for their contents, pass --blobs bytes", strings.Join(columns, ", ")))
	}
	if folder != "" {
		return export(ctx, c, all, splits.ExportOptions{
			Folder: folder, Format: format.Name, ForSpreadsheet: format.ForSpreadsheet, BlobBytes: blobs == "bytes", StorageOptions: c.StorageOptions(),
		}, how)
	}
	limits := engine.LimitsOf(how.Options).Resolve()
	stream := exportjob.Stream{Format: format, BlobBytes: blobs == "bytes", StorageOptions: c.StorageOptions(), Memory: limits.Memory, Threads: limits.Threads}
	return stream.Write(ctx, c.Out, all)
}

type exportResult struct {
	splits.ExportSummary
	cli.Costs
}

func export(ctx context.Context, c *cli.Call, all []splits.Split, options splits.ExportOptions, how runner.Options) error {
	summary, err := runner.Execute(ctx, how, graph.Export, func(how job.Options) (*exportjob.Plan, error) {
		return exportjob.PlanExport(ctx, all, options, how)
	})
	if err != nil || c.Submitted() {
		return err
	}
	return c.Print(exportResult{summary, c.Costs()}, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s (%s) to the folder %s in %s.\n",
			cli.Counted(len(summary.Files), "file"), cli.Bytes(summary.Bytes), cli.Safe(summary.Folder), cli.Duration(c.Elapsed()))
		if summary.Reused > 0 {
			fmt.Fprintf(w, "  kept %s from an earlier run\n", cli.Counted(summary.Reused, "file"))
		}
	})
}
