// Command timed times one library call in its own process, for the benchmarks.
//
//	timed scan|plan|read TABLE [FILTER]
//
// scan reads the whole table, plan makes splits, and read plans and reads them.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lancebeam/lancebeam/lanceio"
	"github.com/lancebeam/lancebeam/splits"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: timed scan|plan|read TABLE [FILTER]")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], append(os.Args, "")[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, call, uri, filter string) error {
	table, err := lanceio.Open(ctx, uri)
	if err != nil {
		return err
	}
	var rows int64
	start := time.Now()
	switch call {
	case "scan":
		rows, err = scan(ctx, table)
	case "plan", "read":
		rows, err = plan(ctx, table, filter, call == "read")
	default:
		err = fmt.Errorf("unknown call %q", call)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"call_seconds": time.Since(start).Seconds(), "rows": rows})
}

func scan(ctx context.Context, table *lanceio.Table) (rows int64, _ error) {
	batches, err := table.Scan(ctx, lanceio.ScanOptions{})
	if err != nil {
		return 0, err
	}
	defer batches.Release()
	for batches.Next() {
		rows += batches.RecordBatch().NumRows()
	}
	return rows, batches.Err()
}

func plan(ctx context.Context, table *lanceio.Table, filter string, alsoRead bool) (rows int64, _ error) {
	result, err := splits.Plan(ctx, table, splits.Options{Filter: filter})
	for _, split := range result.Splits {
		if !alsoRead {
			rows += split.Rows
		} else if err == nil {
			err = split.Each(ctx, splits.ReadOptions{}, func(batch arrow.RecordBatch) error {
				rows += batch.NumRows()
				return nil
			})
		}
	}
	return rows, err
}
