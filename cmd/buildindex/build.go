package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/internal/cli"
	"github.com/lancebeam/lancebeam/internal/kinds"
	"github.com/lancebeam/lancebeam/internal/store"
	"github.com/lancebeam/lancebeam/pipelines"
)

var buildCommand = cli.Command{
	Name:    "build",
	Summary: "Build an index on a column of a Lance table, and commit it in one transaction.",
	Usage:   "--dataset URI --column NAME --type TYPE [flags]",
	Examples: []string{
		"buildindex --dataset flights.lance --column tailnum --type btree",
		"buildindex --dataset s3://lake/docs.lance --column embedding --type ivf_pq --metric cosine",
		"buildindex --dataset flights.lance --name tailnum_idx --incremental",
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
	replace := f.Bool("replace", true, "replace an index of that name")
	f.BoolVar(&options.Incremental, "incremental", false, "index only the fragments that the index does not cover yet")
	f.BoolVar(&options.Uncommitted, "uncommitted", false, "commit nothing, and print each segment as a line of JSON")
	f.Var(cli.Count(&options.PageSize), "page_size", "btree: rows in a page (default 4096)")
	f.Var(cli.Count(&options.Prefetch), "prefetch", "btree: pages of each sorted run to read ahead (default: suits the store)")
	f.Var(cli.Count(&options.RowsPerZone), "rows_per_zone", "zonemap: rows in a zone (default 8192)")
	vectorFlags(c, &options)
	f.StringVar(&options.Model, "model", "", "vectors: use the model at this `URI`, which buildindex train stored")
	c.JobFlags()

	return func(ctx context.Context) error {
		if err := c.Require(requiredToBuild(options)...); err != nil {
			return err
		}
		options.NoReplace = !*replace
		table, how, err := c.OpenJob(ctx)
		if err != nil {
			return err
		}
		summary, err := pipelines.BuildIndex(ctx, table, options, how)
		if err != nil || c.Submitted() {
			return err
		}
		for _, warning := range summary.Warnings {
			c.Note("warning: " + warning)
		}
		if options.Uncommitted {
			c.Note(describeSegments(c, summary) + ", not committed")
			return printSegments(c, summary.Segments)
		}
		return c.Print(withCosts(c, summary), func(w io.Writer) { printBuild(w, c, summary) })
	}
}

func requiredToBuild(options index.Options) []string {
	switch {
	case !options.Incremental:
		return []string{"dataset", "column", "type"}
	case options.Name == "":
		return []string{"dataset", "column"}
	}
	return []string{"dataset"}
}

// subjectFlags defines the flags that say what to index.
func subjectFlags(c *cli.Call, options *index.Options) {
	c.Flags.StringVar(&options.Column, "column", "", "the column's `NAME`, or a dotted path to a nested field")
	c.Flags.Var(kindFlag{&options.Type}, "type", "the kind of index: "+strings.Join(kinds.Names(), ", "))
	c.Flags.Var(cli.Count(&options.NumSegments), "num_segments", "at most this many segments (default: one per 250 million rows)")
	c.Flags.Var(fragmentsFlag{&options.Fragments}, "fragments", "only these fragment ids, such as 0-3,7")
}

func vectorFlags(c *cli.Call, options *index.Options) {
	f := c.Flags
	f.StringVar(&options.Metric, "metric", "", "vectors: the `METRIC`, l2, cosine or dot (default l2)")
	f.Var(cli.Count(&options.NumPartitions), "num_partitions", "vectors: partitions in a segment (default: by its rows)")
	f.Var(cli.Count(&options.NumSubVectors), "num_sub_vectors", "ivf_pq: sub-vectors, which must divide the dimension (default: by the dimension)")
	f.Var(cli.Count(&options.NumBits), "num_bits", "ivf_pq: bits in a code, 8 or 4 (default 8)")
	f.Uint64Var(&options.Seed, "seed", 0, "vectors: seed `N` for sampling and training")
	f.StringVar(&options.Centroids, "centroids", "", "vectors: use the centroids in this .npy `FILE`")
	f.StringVar(&options.Codebook, "codebook", "", "ivf_pq: use the codebook in this .npy `FILE`")
}

// withCosts returns a summary as --json prints it. The traffic with buckets is
// this process's alone.
func withCosts(c *cli.Call, summary index.Summary) any {
	traffic := store.Traffic()
	return struct {
		index.Summary
		Seconds      float64 `json:"seconds"`
		Requests     int64   `json:"requests,omitempty"`
		BytesRead    int64   `json:"bytes_read,omitempty"`
		BytesWritten int64   `json:"bytes_written,omitempty"`
	}{summary, c.Elapsed().Seconds(), traffic.Requests, traffic.BytesRead, traffic.BytesWritten}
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
	if s.Replaced > 0 {
		fmt.Fprintf(w, "  replaced %s\n", cli.Counted(s.Replaced, "segment"))
	}
	if s.RowsResumed > 0 {
		fmt.Fprintf(w, "  resumed: reused %s from an earlier run\n", cli.Counted(s.RowsResumed, "row"))
	}
	for _, reason := range slices.Sorted(maps.Keys(s.Skipped)) {
		fmt.Fprintf(w, "  left out %s: %s\n", cli.Counted(s.Skipped[reason], "row"), reason)
	}
}

var trainCommand = cli.Command{
	Name:     "train",
	Summary:  "Train a vector index's model and store it, so that separate builds can share it.",
	Usage:    "--dataset URI --column NAME --type TYPE --model URI [flags]",
	Examples: []string{"buildindex train --dataset docs.lance --column embedding --type ivf_pq --model docs.model"},
	Setup: func(c *cli.Call) func(context.Context) error {
		var options index.Options
		c.TableFlags()
		subjectFlags(c, &options)
		c.Flags.StringVar(&options.Model, "model", "", "the path or `URI` to store the model at")
		vectorFlags(c, &options)
		c.JobFlags()

		return func(ctx context.Context) error {
			if err := c.Require("dataset", "column", "type", "model"); err != nil {
				return err
			}
			table, how, err := c.OpenJob(ctx)
			if err != nil {
				return err
			}
			s, err := pipelines.TrainModel(ctx, table, options, how)
			if err != nil || c.Submitted() {
				return err
			}
			result := map[string]any{"model": options.Model, "type": s.Type, "column": s.Column, "version": s.Version, "bytes": s.Bytes}
			return c.Print(result, func(w io.Writer) {
				fmt.Fprintf(w, "Stored an %s model of %s at %s (%s, %s).\n",
					s.Type, cli.Safe(s.Column), cli.Safe(options.Model), cli.Bytes(s.Bytes), cli.Duration(c.Elapsed()))
			})
		}
	},
}
