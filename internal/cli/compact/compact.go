// Package compact is the command that compacts a table.
package compact

import (
	"context"
	"io"

	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/compactjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// Program is lancebeam compact.
var Program = cli.Program{Name: "compact", Commands: []cli.Command{{
	Name:    "compact",
	Summary: "Join small fragments and drop deleted rows, and keep the indexes valid.\nThe table's config can set defaults, such as lance.compaction.target_rows_per_fragment.",
	Usage:   "--dataset URI [flags]",
	Examples: []string{
		"compact --dataset flights.lance --explain",
		"compact --dataset flights.lance",
		"compact --dataset s3://lake/docs.lance --target_rows_per_fragment 250000",
		"compact --dataset old.lance --data_storage_version 2.2",
	},
	Setup: setup,
}}}

func setup(c *cli.Call) func(context.Context) error {
	var options compact.Options
	f := c.Flags
	c.TableFlags()
	f.Var(cli.Count(&options.TargetRowsPerFragment), "target_rows_per_fragment", "join neighbouring fragments with fewer rows than this (default 1048576)")
	f.Var(cli.Size(&options.MaxBytesPerFile), "max_bytes_per_file", "the approximate size limit of a data file (default 90GiB)")
	f.Var(cli.Size(&options.MinBytesPerFile), "min_bytes_per_file", "a fragment of this size counts as full, however few rows it has (default: 95% of --max_bytes_per_file)")
	materialize := f.Bool("materialize_deletions", true, "rewrite even a full fragment if too many of its rows are deleted")
	threshold := f.Float64("materialize_deletions_threshold", 0.1, "rewrite a fragment if more than this `SHARE` of its rows is deleted")
	f.Var(cli.Count(&options.MaxSourceFragments), "max_source_fragments", "rewrite at most this many fragments in this run")
	f.Var(cli.Count(&options.MaxSourceRows), "max_source_rows", "rewrite at most this many rows in this run")
	f.Var(cli.Size(&options.MaxSourceBytes), "max_source_bytes", "rewrite at most this much data in this run")
	f.Var(cli.Fragments(&options.ExcludedFragmentIDs), "excluded_fragment_ids", "leave these fragments alone, such as 0-3,7")
	f.StringVar(&options.DataStorageVersion, "data_storage_version", "", "rewrite the whole table in this newer file `VERSION`: 2.0, 2.1 or 2.2")
	c.Offer("data_storage_version", "2.0", "2.1", "2.2")
	f.StringVar(&options.CompactionMode, "compaction_mode", "", "the `MODE` of copying encoded pages: "+cli.Or(compactjob.Modes())+" (default: copy only large pages)")
	c.Offer("compaction_mode", compactjob.Modes()...)
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()

	return func(ctx context.Context) error {
		if f.Changed("materialize_deletions") {
			options.MaterializeDeletions = materialize
		}
		if f.Changed("materialize_deletions_threshold") {
			options.MaterializeDeletionsThreshold = threshold
		}
		return cli.Job[compactjob.Job, compact.Summary, *compactjob.Plan]{
			Plan: func(table *lance.Table, how job.Options) (*compactjob.Plan, error) {
				return compactjob.PlanCompaction(ctx, table, options, how)
			},
			Graph: graph.Compact,
			Explain: func(plan *compactjob.Plan) error {
				e, err := plan.Explain(ctx)
				if err != nil {
					return err
				}
				return c.Print(e, func(w io.Writer) { printExplanation(w, e) })
			},
			Report: func(s compact.Summary) error {
				c.Warn(s.Warnings)
				return c.Print(compactResult{s, c.Costs()}, func(w io.Writer) { printSummary(w, c, s) })
			},
		}.Run(ctx, c)
	}
}

type compactResult struct {
	compact.Summary
	cli.Costs
}
