// Package status is the command that shows the health of a table, or of a whole database.
package status

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/maintainjob"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/maintain"
)

// Program is lancebeam status.
var Program = cli.Program{Name: "status", Commands: []cli.Command{{
	Name:    "status",
	Summary: "Show a table's fragments, versions and indexes, and what maintain would do.\nIt reads metadata, and changes nothing.",
	Usage:   "--dataset URI | --database URI | --namespace URI [flags]",
	Examples: []string{
		"status --dataset flights.lance",
		"status --database s3://lake/db --check",
		"status --database s3://lake/db --format prometheus --output lance.prom",
	},
	Setup: setup,
}}}

var formats = []string{"table", "json", "prometheus"}

func setup(c *cli.Call) func(context.Context) error {
	var policy maintain.Options
	c.DatabaseFlags()
	check := c.Flags.Bool("check", false, "exit 1 if maintain would compact or refresh anything, or an index is unusable")
	format := c.Flags.String("format", formats[0], "the `FORMAT`: "+cli.Or(formats))
	c.Offer("format", formats...)
	c.PolicyFlags(&policy)
	workDir := c.Flags.String("work_dir", "", "the path or `URI` where the table's jobs keep temporary files, if not in the table")

	return func(ctx context.Context) error {
		switch *format = strings.ToLower(*format); {
		case !slices.Contains(formats, *format):
			return errclass.Usagef("unknown format %q: the formats are %s", *format, strings.Join(formats, ", "))
		case c.JSON && c.Flags.Changed("format") && *format != "json":
			return errclass.Usagef("give either --json or --format %s", *format)
		}
		c.JSON = c.JSON || *format == "json"
		if err := maintainjob.Check(policy); err != nil {
			return err
		}
		tables, err := c.OpenTables(ctx)
		if err != nil {
			return err
		}
		all, failure := cli.Inspect(ctx, tables, policy, job.Options{WorkDir: *workDir})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		text := func(w io.Writer) { printTables(w, all) }
		if *format == "prometheus" {
			text = func(w io.Writer) { printMetrics(w, all) }
		}
		if c.Database() == "" {
			err = c.Print(all[0], text)
		} else {
			err = c.Print(cli.Statuses(c.Database(), all), text)
		}
		if err = cmp.Or(failure, err); err != nil || !*check {
			return err
		}
		return checkHealth(all)
	}
}

func checkHealth(all []maintain.Status) error {
	var unhealthy []string
	for _, s := range all {
		if !s.Healthy {
			unhealthy = append(unhealthy, s.Table)
		}
	}
	if len(unhealthy) == 0 {
		return nil
	}
	return cli.Advise(fmt.Errorf("not healthy: %s", strings.Join(unhealthy, ", ")),
		"lancebeam maintain runs the steps that are due. An unusable index must be built again.")
}
