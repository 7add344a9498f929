// Package cleanup is the command that removes a table's old versions.
package cleanup

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/internal/base/errclass"
	"github.com/lancebeam/lancebeam/internal/cli"
)

// Program is lancebeam cleanup.
var Program = cli.Program{Name: "cleanup", Commands: []cli.Command{{
	Name:    "cleanup",
	Summary: "Remove old versions of a table, and the files that only they use.\nThe newest version stays, and so do those that a tag or a branch needs.",
	Usage:   "--dataset URI [flags]",
	Examples: []string{
		"cleanup --dataset flights.lance --explain",
		"cleanup --dataset flights.lance --older_than 7d",
		"cleanup --dataset s3://lake/docs.lance --retain_versions 10",
	},
	Setup: setup,
}}}

func setup(c *cli.Call) func(context.Context) error {
	var options cleanup.Options
	f := c.Flags
	c.TableFlags()
	f.Lookup("dataset_version").Hidden = true
	f.Var(cli.Age(&options.OlderThan), "older_than", "remove only versions older than this, such as 12h or 7d (default: 14d, or no age limit with --retain_versions)")
	f.Var(cli.Count(&options.RetainVersions), "retain_versions", "keep this many of the newest versions")
	f.BoolVar(&options.DeleteUnverified, "delete_unverified", false, "remove files that no version names without waiting seven days; safe only while nothing else writes to the table")
	f.StringVar(&options.WorkDir, "work_dir", "", "the path or `URI` where the table's jobs keep temporary files, if not in the table")
	f.BoolVar(&options.Explain, "explain", false, "list what would be removed, and change nothing")

	return func(ctx context.Context) error {
		if f.Lookup("dataset_version").Value.String() != "" {
			return errclass.Usagef("a clean-up works on all versions, so it takes no --dataset_version: keep one with a tag")
		}
		table, err := c.OpenTable(ctx)
		if err != nil {
			return err
		}
		s, err := cleanup.Run(ctx, table, options)
		if err != nil {
			return err
		}
		c.Warn(s.Warnings)
		return c.Print(cleanupResult{s, c.Costs()}, func(w io.Writer) { printSummary(w, s, options.Explain) })
	}
}

type cleanupResult struct {
	cleanup.Summary
	cli.Costs
}

// shownFiles is how many get a line each. --json has them all.
const shownFiles = 20

func printSummary(w io.Writer, s cleanup.Summary, explain bool) {
	verb := "Removed"
	if explain {
		verb = "Would remove"
	}
	fmt.Fprintf(w, "%s %s and %s in all, %s. %s kept, of which the newest is %d.\n", verb, cli.Counted(len(s.VersionsRemoved), "version"),
		cli.Counted(s.FilesRemoved, "file"), cli.Bytes(s.BytesRemoved), cli.Counted(s.VersionsKept, "version"), s.Version)
	if s.VersionsKept > 1 && len(s.VersionsRemoved)+len(s.Tagged)+len(s.Branched) == 0 {
		fmt.Fprintln(w, "  no version has expired yet: see --older_than and --retain_versions")
	}
	if len(s.Tagged) > 0 {
		fmt.Fprintf(w, "  kept for a tag: %s\n", versions(s.Tagged))
	}
	if len(s.Branched) > 0 {
		fmt.Fprintf(w, "  kept for a branch: %s\n", versions(s.Branched))
	}
	if s.JobsRemoved > 0 {
		fmt.Fprintf(w, "  includes the temporary files of %s\n", cli.Counted(s.JobsRemoved, "dead job"))
	}
	if s.UnverifiedKept > 0 {
		fmt.Fprintf(w, "  kept %s that no version names: a running writer may need them, so they stay for seven days\n", cli.Counted(s.UnverifiedKept, "file"))
	}
	for _, file := range s.Files[:min(len(s.Files), shownFiles)] {
		fmt.Fprintf(w, "  %10s  %s\n", cli.Bytes(file.Bytes), cli.Safe(file.Path))
	}
	if more := len(s.Files) - shownFiles; more > 0 {
		fmt.Fprintf(w, "  and %d more, which --json lists\n", more)
	}
}

func versions(all []uint64) string {
	return cli.Counted(len(all), "version") + " (" + strings.ReplaceAll(strings.Trim(fmt.Sprint(all), "[]"), " ", ", ") + ")"
}
