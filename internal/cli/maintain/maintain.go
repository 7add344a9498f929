// Package maintain is the command that keeps a table, or a whole database, healthy.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/beam/runner"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/maintain"
)

// Program is lancebeam maintain.
var Program = cli.Program{Name: "maintain", Commands: []cli.Command{{
	Name: "maintain",
	Summary: "Compact a table, refresh its indexes and remove its old versions, where needed.\n" +
		"Run it every night. The table's config can set --older_than, --retain_versions and --skip.",
	Usage: "--dataset URI | --database URI | --namespace URI [flags]",
	Examples: []string{
		"maintain --dataset flights.lance --explain",
		"maintain --dataset flights.lance",
		"maintain --database s3://lake/db --older_than 3d --max_duration 2h",
	},
	Setup: setup,
}}}

type command struct {
	*cli.Call
	options     maintain.Options
	maxDuration *time.Duration
}

func setup(call *cli.Call) func(context.Context) error {
	c := &command{Call: call}
	c.DatabaseFlags()
	c.PolicyFlags(&c.options)
	c.Flags.BoolVar(&c.options.Verify, "verify", false, "check every index against the rows, before old versions are removed")
	c.Flags.Var(cli.Age(&c.maxDuration), "max_duration", "stop safely after this `TIME`, such as 2h; the next run resumes the work")
	c.Flags.Var(cli.Count(&c.options.LanceVersion), "lance_version", "the oldest major release of Lance that must be able to use the indexes, such as 14 (default: the one that last wrote the table)")
	c.ExplainFlag()
	c.JobFlags()
	c.ConflictFlag()
	return c.run
}

type tableResult struct {
	maintain.Summary
	cli.Costs
}

type databaseResult struct {
	Database string             `json:"database"`
	Failed   int                `json:"failed"`
	Stopped  bool               `json:"stopped"`
	Tables   []maintain.Summary `json:"tables"`
	cli.Costs
}

func (c *command) run(ctx context.Context) error {
	if c.maxDuration != nil {
		c.options.Deadline = time.Now().Add(*c.maxDuration)
	}
	how, err := c.JobOptions()
	if err != nil {
		return err
	}
	jobs, err := runner.MaintenanceJobs(how, c.ClearProgress)
	if err := cmp.Or(maintainjob.Check(c.options), err); err != nil {
		return err
	}
	tables, err := c.OpenTables(ctx)
	if err != nil {
		return err
	}
	if c.Explains() {
		return c.explain(ctx, tables, how.Options)
	}
	if c.Database() != "" {
		return c.maintainAll(ctx, tables, jobs)
	}
	summary, err := c.maintainOne(ctx, tables[0], jobs)
	c.ClearProgress()
	c.Warn(summary.Warnings)
	return errors.Join(withAdvice(err), c.Print(tableResult{summary, c.Costs()}, func(w io.Writer) { printSummary(w, summary) }))
}

// withAdvice replaces the advice for a single job, which says that nothing was committed.
func withAdvice(err error) error {
	if errclass.Retryable(err) {
		return cli.Advise(err, "The steps that succeeded are committed. Run the same command again to finish the rest.")
	}
	return err
}

func (c *command) maintainAll(ctx context.Context, tables []cli.Table, jobs maintainjob.Jobs) error {
	if c.maxDuration != nil { // so that the same tables do not miss out every time
		neglect := map[*lance.Table]float64{}
		for _, t := range tables {
			if t.Err == nil {
				neglect[t.Table] = maintainjob.Neglect(t.Table)
			}
		}
		slices.SortStableFunc(tables, func(a, b cli.Table) int { return cmp.Compare(neglect[b.Table], neglect[a.Table]) })
	}
	result := databaseResult{Database: c.Database()}
	var failed []string
	onlyConflicts := true
	for _, t := range tables {
		if ctx.Err() != nil {
			break
		}
		summary, err := c.maintainOne(ctx, t, jobs)
		c.ClearProgress()
		for _, warning := range summary.Warnings {
			c.Note(fmt.Sprintf("warning: %s: %s", t.URI, warning))
		}
		if result.Tables, result.Stopped = append(result.Tables, summary), result.Stopped || summary.Stopped; err != nil {
			failed, onlyConflicts = append(failed, fmt.Sprintf("%s: %v", t.URI, err)), onlyConflicts && errors.Is(err, errclass.ErrConflict)
		}
		if !c.JSON { // as it goes, since a run may take hours
			if printSummary(c.Out, summary); len(summary.Steps) > 0 {
				fmt.Fprintln(c.Out)
			}
		}
	}
	result.Failed, result.Costs = len(failed), c.Costs()
	if err := cmp.Or(c.Print(result, func(w io.Writer) { printTotals(w, result) }), ctx.Err()); err != nil || len(failed) == 0 {
		return err
	}
	err := fmt.Errorf("%d of %s failed:\n%s", len(failed), cli.Counted(len(tables), "table"), strings.Join(failed, "\n"))
	if onlyConflicts {
		return withAdvice(errclass.Mark(err, errclass.ErrConflict))
	}
	return err
}

func (c *command) maintainOne(ctx context.Context, t cli.Table, jobs maintainjob.Jobs) (maintain.Summary, error) {
	if t.Err != nil {
		return maintain.Summary{Table: t.URI, Name: t.Name, Steps: []maintain.Step{}, Error: t.Err.Error()}, t.Err
	}
	summary, err := maintainjob.Maintain(ctx, t.Table, c.options, jobs)
	summary.Name = t.Name
	return summary, err
}

func (c *command) explain(ctx context.Context, tables []cli.Table, how job.Options) error {
	all, err := cli.Inspect(ctx, tables, c.options, how)
	text := func(w io.Writer) {
		for i, s := range all {
			if i > 0 {
				fmt.Fprintln(w)
			}
			cli.TableLine(w, cli.Named(s.Name, s.Table), s.Version)
			cli.StepLines(w, s)
		}
	}
	if c.Database() == "" {
		return cmp.Or(err, c.Print(all[0], text))
	}
	return cmp.Or(c.Print(cli.Statuses(c.Database(), all), text), err)
}
