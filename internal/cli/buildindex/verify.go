package buildindex

import (
	"context"
	"fmt"
	"io"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/beam/graph"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/jobs/indexjob"
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

var verifyCommand = cli.Command{
	Name:     "verify",
	Summary:  "Check an index against the table's rows, and measure a vector index's recall.",
	Usage:    "--dataset URI --name NAME [flags]",
	Examples: []string{"buildindex verify --dataset flights.lance --name tailnum_idx"},
	Setup: func(c *cli.Call) func(context.Context) error {
		c.TableFlags()
		name := nameFlag(c)
		c.JobFlags()
		c.Flags.Lookup("work_dir").Usage = "path or `URI` for temporary files (default: the system's temporary folder, or on a cluster the table)"
		return func(ctx context.Context) error {
			if err := c.Require(ctx, "dataset", "name"); err != nil {
				return err
			}
			return cli.Job[indexjob.Verify, index.Report, *indexjob.VerifyPlan]{
				Plan: func(table *lance.Table, how job.Options) (*indexjob.VerifyPlan, error) {
					return indexjob.PlanVerify(ctx, table, *name, how)
				},
				Graph: graph.Verify,
				Report: func(r index.Report) error {
					if err := c.Print(verifyResult{r, c.Costs()}, func(w io.Writer) { printReport(w, r) }); err != nil || r.OK {
						return err
					}
					return fmt.Errorf("index %q is wrong, so rebuild it: segment %s: %s", *name, r.Fault.Segment, r.Fault.Reason)
				},
			}.Run(ctx, c)
		}
	},
}

type verifyResult struct {
	index.Report
	cli.Costs
}

func printReport(w io.Writer, r index.Report) {
	if !r.OK {
		return // the error says it
	}
	fmt.Fprintf(w, "Index %s (%s on %s) is right at version %d.\n", cli.Safe(r.Name), r.Type, cli.Safe(r.Column), r.Version)
	fmt.Fprintf(w, "  checked %s in %s\n", cli.Counted(r.Rows, "row"), cli.Counted(r.Segments, "segment"))
	if r.UncoveredRows > 0 {
		fmt.Fprintf(w, "  not covered: %s, which queries scan; --incremental adds them\n", cli.Counted(r.UncoveredRows, "row"))
	}
	if q := r.Quality; q != nil {
		fmt.Fprintf(w, "  %s, %d empty; rows in each: smallest %d, median %d, largest %d\n",
			cli.Counted(q.Partitions, "partition"), q.EmptyPartitions, q.SmallestPartition, q.MedianPartition, q.LargestPartition)
		fmt.Fprintf(w, "  against exact search, for %s:\n", cli.Counted(q.Queries, "vector"))
		for i, probes := range q.Probes {
			fmt.Fprintf(w, "    nprobes %-5d recall@10 %.3f\n", probes, q.Recall[i])
		}
	}
}
