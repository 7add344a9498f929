package buildindex

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/index/indexmeta"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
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
		c.ExplainFlag()
		c.JobFlags()
		return func(ctx context.Context) error {
			segments, err := readSegments(ctx, c)
			if err != nil {
				return err
			}
			return indexJob(ctx, c, func(table *lance.Table, how job.Options) (*indexjob.Plan, error) {
				return indexjob.PlanMerge(ctx, table, segments, how)
			}, func(s index.Summary) error { return printUncommitted(c, s) })
		}
	},
}

var commitCommand = cli.Command{
	Name:       "commit",
	Summary:    "Commit segments as one index, in one transaction.\nAn existing segment is replaced if they cover all its fragments, and kept if they cover none.",
	Usage:      "--dataset URI --name NAME [flags] FILE...",
	Examples:   []string{"buildindex commit --dataset flights.lance --name tailnum_idx a.json b.json"},
	TakesFiles: true,
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		name := nameFlag(c)
		return func(ctx context.Context) error {
			if err := c.Require(ctx, "dataset", "name"); err != nil {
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
			was, now := indexmeta.Metric(ctx, (*lance.Table)(table), *name), indexmeta.Metric(ctx, (*lance.Table)(after), *name)
			if was != "" && was != now {
				c.Note(fmt.Sprintf("warning: index %q had the metric %s, and now has %s", *name, was, now))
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

func nameFlag(c *cli.Call) *string {
	c.OfferIndexes("name")
	return c.Flags.String("name", "", "the index's `NAME`")
}

// readSegments comes before the table is opened, since the command that feeds a
// pipe may take hours.
func readSegments(ctx context.Context, c *cli.Call) ([]index.Segment, error) {
	if err := c.Require(ctx, "dataset"); err != nil {
		return nil, err
	}
	segments, err := cli.ReadJSON[index.Segment](ctx, c, "segments", "buildindex --uncommitted, merge or list --segments")
	if err == nil && len(segments) == 0 {
		err = errors.New("the files hold no segments: see whether the command that made them failed")
	}
	return segments, err
}

func printUncommitted(c *cli.Call, s index.Summary) error {
	c.Warn(s.Warnings)
	c.Note(describeSegments(c, s) + ", not committed")
	return printSegments(c, s.Segments)
}

func printSegments(c *cli.Call, segments []index.Segment) error {
	for _, segment := range segments {
		if err := c.PrintJSON(segment); err != nil {
			return err
		}
	}
	return nil
}
