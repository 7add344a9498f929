// Command tour holds the examples of docs/go.md. It runs them on a table that
// examples/sampletable wrote.
//
//	tour readings.lance
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/lancebeam/lancebeam/btree"
	"github.com/lancebeam/lancebeam/cleanup"
	"github.com/lancebeam/lancebeam/compact"
	"github.com/lancebeam/lancebeam/index"
	"github.com/lancebeam/lancebeam/index/build"
	"github.com/lancebeam/lancebeam/job"
	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/maintain"
	"github.com/lancebeam/lancebeam/pipelines"
	"github.com/lancebeam/lancebeam/splits"
)

func main() {
	flag.Parse()
	beam.Init()
	if err := tour(context.Background(), flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func tour(ctx context.Context, uri string) error {
	for _, example := range []func(context.Context, *lanceio.Table) error{scan, buildIndex, buildSegments, readSplits, compactAndClean, keepHealthy} {
		table, err := lanceio.Open(ctx, uri)
		if err != nil {
			return err
		}
		if err := example(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

func scan(ctx context.Context, table *lanceio.Table) error {
	rows, err := table.Scan(ctx, lanceio.ScanOptions{Columns: []string{"celsius"}})
	if err != nil {
		return err
	}
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Column(0).NullN(), "readings are missing")
	}
	return rows.Err()
}

func buildIndex(ctx context.Context, table *lanceio.Table) error {
	options := index.Options{Column: "sensor", Params: btree.Params{PageSize: 8192}}
	summary, err := pipelines.BuildIndex(ctx, table, options, pipelines.Options{Runner: "direct"})
	if err != nil {
		return err
	}
	fmt.Println(summary.Name, "is in version", summary.Version)
	return nil
}

func buildSegments(ctx context.Context, table *lanceio.Table) error {
	var all []index.Segment
	for _, fragment := range table.Fragments() {
		options := index.Options{Column: "celsius", Type: "zonemap", Fragments: []uint32{fragment.ID}}
		segments, err := build.Segments(ctx, table, options, job.Options{})
		if err != nil {
			return err
		}
		all = append(all, segments...)
	}
	_, err := index.Commit(ctx, table, "celsius_idx", all)
	return err
}

func readSplits(ctx context.Context, table *lanceio.Table) error {
	plan, err := splits.Plan(ctx, table, splits.Options{Filter: "sensor = 'sensor-00042'", Columns: []string{"celsius"}})
	if err != nil {
		return err
	}
	for _, split := range plan.Splits {
		err := split.Each(ctx, splits.ReadOptions{}, func(batch arrow.RecordBatch) error {
			fmt.Println(batch.Column(0))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func compactAndClean(ctx context.Context, table *lanceio.Table) error {
	summary, err := pipelines.Compact(ctx, table, compact.Options{}, pipelines.Options{})
	if err != nil {
		return err
	}
	removed, err := cleanup.Run(ctx, table, cleanup.Options{RetainVersions: 2})
	if err != nil {
		return err
	}
	fmt.Println(summary.FragmentsRemoved, "fragments compacted, versions removed:", removed.VersionsRemoved)
	return nil
}

func keepHealthy(ctx context.Context, table *lanceio.Table) error {
	summary, err := pipelines.Maintain(ctx, table, maintain.Options{RetainVersions: 1}, pipelines.Options{})
	for _, step := range summary.Steps {
		fmt.Println(step.Action, "because of", step.Reason)
	}
	return err
}
