package buildindex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

// eachIndex runs a job for every index of the table. One that fails does not stop the others.
func eachIndex(ctx context.Context, c *cli.Call, do func(table *lance.Table, name string) error) (failures, _ error) {
	if err := c.RequireWaiting("a call without --name"); err != nil {
		return nil, err
	} else if _, err := c.JobOptions(); err != nil {
		return nil, err
	}
	table, err := c.OpenTable(ctx)
	if err != nil {
		return nil, err
	}
	names, err := indexmeta.Names(ctx, (*lance.Table)(table))
	for _, name := range names {
		if err := do((*lance.Table)(table), name); ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		} else if c.ClearProgress(); err != nil {
			failures = errors.Join(failures, err)
		}
	}
	if err == nil && len(names) == 0 {
		c.Note("the table has no index")
	}
	return failures, err
}

type refreshResults struct {
	Indexes []index.Summary `json:"indexes"`
	// Skipped has the indexes that only stock Lance can refresh, or that wait for rows to train on.
	Skipped []string `json:"skipped"`
	Failed  []string `json:"failed"`
	cli.Costs
}

type refreshExplanations struct {
	Indexes []indexjob.Explanation `json:"indexes"`
}

// refreshAll is --incremental for every index.
func refreshAll(ctx context.Context, c *cli.Call, options index.Options) error {
	if options.Uncommitted || options.Type != "" {
		return errclass.Usagef("--incremental with --type or --uncommitted needs the index's --name, or its --column")
	}
	results := refreshResults{Indexes: []index.Summary{}, Skipped: []string{}, Failed: []string{}}
	explained := refreshExplanations{Indexes: []indexjob.Explanation{}}
	failures, err := eachIndex(ctx, c, func(table *lance.Table, name string) error {
		obstacle, err := maintainjob.ObstacleToRefresh(ctx, table, name)
		if obstacle != "" {
			results.Skipped = append(results.Skipped, name)
			c.Warn([]string{obstacle})
			return nil
		}
		if options.Name = name; err == nil {
			err = cli.Job[indexjob.Build, index.Summary, *indexjob.Plan]{
				Plan: func(table *lance.Table, how job.Options) (*indexjob.Plan, error) {
					return indexjob.PlanBuild(ctx, table, options, how)
				},
				Graph: graph.Index,
				Explain: func(plan *indexjob.Plan) error {
					e, err := plan.Explain(ctx)
					if err == nil {
						explained.Indexes = append(explained.Indexes, e)
					}
					return err
				},
				Report: func(s index.Summary) error {
					c.Warn(s.Warnings)
					results.Indexes = append(results.Indexes, s)
					return nil
				},
			}.Run(ctx, c)
		}
		if err != nil {
			results.Failed = append(results.Failed, name)
			return fmt.Errorf("index %q was not refreshed: %w", name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if errclass.Retryable(failures) {
		failures = cli.Advise(failures, "The other indexes are refreshed. Run the same command again.")
	}
	if c.Explains() {
		return errors.Join(failures, c.Print(explained, func(w io.Writer) {
			for _, e := range explained.Indexes {
				printExplanation(w, e)
			}
		}))
	}
	results.Costs = c.Costs()
	return errors.Join(failures, c.Print(results, func(w io.Writer) {
		for _, s := range results.Indexes {
			printBuild(w, c, s)
		}
	}))
}
