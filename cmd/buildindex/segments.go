package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/pipelines"
)

var mergeCommand = cli.Command{
	Name:    "merge",
	Summary: "Merge segments into one, and print it. It is not committed.",
	Usage:   "--dataset URI [flags] FILE...",
	Examples: []string{
		"buildindex merge --dataset flights.lance a.json b.json > merged.json",
		"buildindex list --dataset flights.lance --name tailnum_idx --segments | buildindex merge --dataset flights.lance -",
	},
	TakesFiles: true,
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		c.JobFlags()
		return func(ctx context.Context) error {
			segments, err := readSegments(ctx, c)
			if err != nil {
				return err
			}
			table, how, err := c.OpenJob(ctx)
			if err != nil {
				return err
			}
			summary, err := pipelines.MergeSegments(ctx, table, segments, how)
			if err != nil || c.Submitted() {
				return err
			}
			c.Note(describeSegments(c, summary) + ", not committed")
			return printSegments(c, summary.Segments)
		}
	},
}

var commitCommand = cli.Command{
	Name:       "commit",
	Summary:    "Commit segments as one index, in one transaction.\nThey replace the index's segments that they cover whole, and the others stay.",
	Usage:      "--dataset URI --name NAME [flags] FILE...",
	Examples:   []string{"buildindex commit --dataset flights.lance --name tailnum_idx a.json b.json"},
	TakesFiles: true,
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		name := nameFlag(c)
		return func(ctx context.Context) error {
			if err := c.Require("name"); err != nil {
				return err
			}
			segments, err := readSegments(ctx, c)
			if err != nil {
				return err
			}
			table, err := c.OpenTable(ctx)
			if err != nil {
				return err
			}
			after, err := index.Commit(ctx, table, *name, segments)
			if err != nil {
				return err
			}
			result := change{*name, after.Version() != table.Version(), after.Version()}
			return c.Print(result, func(w io.Writer) {
				if result.Committed {
					fmt.Fprintf(w, "Committed %s to index %s as version %d.\n", cli.Counted(len(segments), "segment"), cli.Safe(*name), result.Version)
				} else {
					fmt.Fprintf(w, "Index %s has these segments already: nothing to do.\n", cli.Safe(*name))
				}
			})
		}
	},
}

// change is the result of a commit or a drop.
type change struct {
	Name      string `json:"name"`
	Committed bool   `json:"committed"`
	Version   uint64 `json:"version"`
}

func nameFlag(c *cli.Call) *string { return c.Flags.String("name", "", "the index's `NAME`") }

// readSegments comes before the table is opened, since the command that feeds a
// pipe may take hours.
func readSegments(ctx context.Context, c *cli.Call) ([]index.Segment, error) {
	if err := c.Require("dataset"); err != nil {
		return nil, err
	}
	segments, err := cli.ReadJSON[index.Segment](ctx, c, "segments")
	if err == nil && len(segments) == 0 {
		err = errors.New("the files hold no segments")
	}
	return segments, err
}

func printSegments(c *cli.Call, segments []index.Segment) error {
	for _, segment := range segments {
		if err := c.PrintJSON(segment); err != nil {
			return err
		}
	}
	return nil
}
