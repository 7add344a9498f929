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
	"github.com/lancebeam/lancebeam/internal/lance"
	"github.com/lancebeam/lancebeam/job"
)

var verifyCommand = cli.Command{
	Name:    "verify",
	Summary: "Check an index, or all of them, against the table's rows, and measure a vector index's recall.",
	Usage:   "--dataset URI [--name NAME] [flags]",
	Examples: []string{
		"buildindex verify --dataset flights.lance --name tailnum_idx",
		"buildindex verify --dataset docs.lance --min_recall 0.9",
	},
	Setup: setupVerify,
}

// The outcomes of a verification.
const (
	statusOK          = "ok"
	statusWrong       = "wrong"
	statusLowRecall   = "low_recall"
	statusMissing     = "missing"
	statusUnsupported = "unsupported"
	// statusFailed says nothing about the index: the check itself could not be finished.
	statusFailed = "failed"
)

// recallProbes is the number of partitions that LanceDB searches by default.
const recallProbes = 20

type verified struct {
	index.Report
	Status string `json:"status"`
	// Error explains any other status than ok.
	Error string `json:"error,omitempty"`
}

type verifyResult struct {
	verified
	cli.Costs
}

type verifyResults struct {
	OK      bool       `json:"ok"`
	Indexes []verified `json:"indexes"`
	cli.Costs
}

func setupVerify(c *cli.Call) func(context.Context) error {
	c.TableFlags()
	name := nameFlag(c)
	c.Flags.Lookup("name").Usage += " (default: every index)"
	var minRecall float64
	c.Flags.Var(cli.Positive(&minRecall), "min_recall", fmt.Sprintf("fail a vector index whose recall@10 at %d probes is below this `SHARE`", recallProbes))
	c.JobFlags()
	c.Flags.Lookup("work_dir").Usage = "path or `URI` for temporary files (default: the system's temporary folder, or on a cluster the table)"
	return func(ctx context.Context) error {
		if minRecall > 1 {
			return errclass.Usagef("--min_recall is a share of at most 1, not %v", minRecall)
		} else if *name == "" {
			return verifyAll(ctx, c, minRecall)
		}
		v, err := verify(ctx, c, *name, minRecall)
		if v.Status == "" || v.Status == statusFailed {
			return err
		}
		return errors.Join(err, c.Print(verifyResult{v, c.Costs()}, func(w io.Writer) { printReport(w, v.Report) }))
	}
}

// verify leaves the status empty if the job was only submitted.
func verify(ctx context.Context, c *cli.Call, name string, minRecall float64) (verified, error) {
	v := verified{Report: index.Report{Name: name}}
	err := cli.Job[indexjob.Verify, index.Report, *indexjob.VerifyPlan]{
		Plan: func(table *lance.Table, how job.Options) (*indexjob.VerifyPlan, error) {
			if minRecall > 0 && how.Detached {
				return nil, errclass.Usagef("this command does not wait for the job, so --min_recall cannot be checked: read the recall from its result")
			}
			segments, err := indexmeta.Existing(ctx, table, name)
			if v.Version = table.Version(); errors.Is(err, errclass.ErrNotFound) {
				v.Status = statusMissing
			} else if err == nil {
				first := indexmeta.Describe(table, segments[0])
				v.Type, v.Column, v.Segments = first.Type, first.Column, len(segments)
			}
			return indexjob.PlanVerify(ctx, table, name, how)
		},
		Graph: graph.Verify,
		Report: func(r index.Report) error {
			if v.Report, v.Status = r, statusOK; !r.OK {
				v.Status = statusWrong
				return fmt.Errorf("index %q is wrong, so rebuild it: segment %s: %s", name, r.Fault.Segment, r.Fault.Reason)
			}
			if probes, recall := usualRecall(r.Quality); recall < minRecall {
				v.OK, v.Status = false, statusLowRecall
				return fmt.Errorf("index %q has a recall@10 of %.3f at nprobes %d, which is below %v", name, recall, probes, minRecall)
			}
			return nil
		},
	}.Run(ctx, c)
	if errors.Is(err, errclass.ErrUnsupported) {
		v.Status = statusUnsupported
	}
	if err != nil {
		v.Status, v.Error = cmp.Or(v.Status, statusFailed), err.Error()
	}
	return v, err
}

// usualRecall is that of the most probes up to recallProbes. An exact index has a recall of 1.
func usualRecall(q *index.Quality) (probes int, recall float64) {
	if recall = 1; q != nil {
		for i, n := range q.Probes {
			if n <= recallProbes {
				probes, recall = n, q.Recall[i]
			}
		}
	}
	return probes, recall
}

func verifyAll(ctx context.Context, c *cli.Call, minRecall float64) error {
	results := verifyResults{Indexes: []verified{}}
	failures, err := eachIndex(ctx, c, func(_ *lance.Table, name string) error {
		v, err := verify(ctx, c, name, minRecall)
		if results.Indexes = append(results.Indexes, v); v.Status == statusUnsupported {
			c.Note("not checked: " + v.Error)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	results.OK, results.Costs = failures == nil, c.Costs()
	return errors.Join(failures, c.Print(results, func(w io.Writer) {
		for _, v := range results.Indexes {
			printReport(w, v.Report)
		}
	}))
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
