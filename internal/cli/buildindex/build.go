package buildindex

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/index/registry"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

var buildCommand = cli.Command{
	Name:    "build",
	Summary: "Build an index on a column, or with --incremental add new rows to an index.\nlancebeam maintain also keeps every index up to date.",
	Usage:   "--dataset URI --column NAME --type TYPE [flags]",
	Examples: []string{
		"buildindex --dataset flights.lance --column tailnum --type btree",
		"buildindex --dataset s3://lake/docs.lance --column embedding --type ivf_pq --metric cosine",
		"buildindex --dataset flights.lance --name tailnum_idx --incremental",
		"buildindex --dataset flights.lance --incremental --explain",
		"buildindex --dataset flights.lance --column tailnum --type btree --fragments 0-5 --uncommitted > a.json",
	},
	Setup: setupBuild,
}

func setupBuild(c *cli.Call) func(context.Context) error {
	var options index.Options
	f := c.Flags
	c.TableFlags()
	subjectFlags(c, &options)
	f.StringVar(&options.Name, "name", "", "the index's `NAME` (default: <column>_idx)")
	c.OfferIndexes("name")
	replace := f.Bool("replace", true, "replace an index of that name; --replace=false refuses instead")
	f.BoolVar(&options.Incremental, "incremental", false, "refresh an index: add only the rows that it does not cover yet; without --name or --column, refresh every index")
	f.BoolVar(&options.Uncommitted, "uncommitted", false, "commit nothing, and print each segment as a line of JSON")
	f.Var(cli.Count(&options.LanceVersion), "lance_version", "the oldest major release of Lance that must be able to use the index, such as 14 (default: the one that last wrote the table)")
	settings := settingFlags(c, registry.All())
	options.Params = settings
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()

	return func(ctx context.Context) error {
		if !options.Incremental {
			if err := c.Require(ctx, "dataset", "column", "type"); err != nil {
				return err
			}
		} else if options.Name == "" && options.Column == "" {
			return refreshAll(ctx, c, options)
		}
		options.NoReplace = !*replace
		settings.noteIgnored(c, options.Type)
		var before *lance.Table
		var plan *indexjob.Plan
		return indexJob(ctx, c, func(table *lance.Table, how job.Options) (_ *indexjob.Plan, err error) {
			if options.Column == "" { // a refresh by name alone
				if _, err := indexmeta.Existing(ctx, table, options.Name); err != nil {
					return nil, cli.Advise(err, "To make a new index, give --column and --type.")
				}
			}
			before = table
			plan, err = indexjob.PlanBuild(ctx, table, options, how)
			return plan, err
		}, func(s index.Summary) error {
			if options.Uncommitted {
				return printUncommitted(c, s)
			}
			if s.Replaced > 0 && !options.Incremental {
				s.Warnings = append(s.Warnings, warnOfLostSettings(ctx, c, before, s, plan.Steps.Spec.Settings)...)
			}
			c.Warn(s.Warnings)
			return c.Print(buildResult{s, c.Costs()}, func(w io.Writer) { printBuild(w, c, s) })
		})
	}
}

// indexJob runs or explains a build, a merge or a training.
func indexJob(ctx context.Context, c *cli.Call, plan func(*lance.Table, job.Options) (*indexjob.Plan, error), report func(index.Summary) error) error {
	return cli.Job[indexjob.Build, index.Summary, *indexjob.Plan]{
		Plan: plan, Graph: graph.Index, Report: report,
		Explain: func(plan *indexjob.Plan) error {
			e, err := plan.Explain(ctx)
			if err != nil {
				return err
			}
			return c.Print(e, func(w io.Writer) { printExplanation(w, e) })
		},
	}.Run(ctx, c)
}

type buildResult struct {
	index.Summary
	cli.Costs
}

func describeSegments(c *cli.Call, s index.Summary) string {
	return fmt.Sprintf("%s of %s in %s, %s, %s",
		cli.Counted(s.Rows, "row"), cli.Counted(s.Fragments, "fragment"), cli.Counted(len(s.Segments), "segment"),
		cli.Bytes(s.Bytes), cli.Duration(c.Elapsed()))
}

func printBuild(w io.Writer, c *cli.Call, s index.Summary) {
	if !s.Committed {
		fmt.Fprintf(w, "Index %s is up to date at version %d: nothing to do.\n", cli.Safe(s.Name), s.Version)
		return
	}
	fmt.Fprintf(w, "Committed %s index %s on %s as version %d.\n", s.Type, cli.Safe(s.Name), cli.Safe(s.Column), s.Version)
	fmt.Fprintf(w, "  %s\n", describeSegments(c, s))
	if s.Metric != "" {
		fmt.Fprintf(w, "  metric %s\n", s.Metric)
	}
	if s.Replaced > 0 {
		fmt.Fprintf(w, "  replaced %s%s\n", cli.Counted(s.Replaced, "segment"), describeReplaced(s))
	}
	cli.ResumedLine(w, s.RowsResumed)
	for _, reason := range slices.Sorted(maps.Keys(s.Skipped)) {
		fmt.Fprintf(w, "  left out %s: %s\n", cli.Counted(s.Skipped[reason], "row"), reason)
	}
}

func describeReplaced(s index.Summary) (text string) {
	if s.ReplacedType != "" {
		text = " of type " + cli.Safe(s.ReplacedType)
	}
	if s.ReplacedMetric != "" {
		text += " with metric " + cli.Safe(s.ReplacedMetric)
	}
	return text
}
