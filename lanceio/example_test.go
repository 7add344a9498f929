package lanceio_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lancebeam/lancebeam/lanceio"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// flights turns lines of JSON into Arrow batches.
func flights(lines string) array.RecordReader {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "tailnum", Type: arrow.BinaryTypes.String},
		{Name: "delay", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	}, nil)
	return array.NewJSONReader(strings.NewReader(lines), schema, array.WithChunk(1024))
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "flights")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	table, err := lanceio.Create(ctx, dir, flights(`{"tailnum": "N14228", "delay": 2} {"tailnum": "N24211"}`))
	check(err)
	table, err = table.Append(ctx, flights(`{"tailnum": "N619AA", "delay": 33}`))
	check(err)

	rows, err := table.Scan(ctx, lanceio.ScanOptions{Columns: []string{"tailnum", "delay"}})
	check(err)
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Columns())
	}
	check(rows.Err())

	first, err := lanceio.Open(ctx, dir, lanceio.WithVersion(1))
	check(err)
	fmt.Println(first.CountRows(), "rows then,", table.CountRows(), "now")
	// Output:
	// [["N14228" "N24211"] [2 (null)]]
	// [["N619AA"] [33]]
	// 2 rows then, 3 now
}

func ExampleTable_Excerpt() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "flights")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	table, err := lanceio.Create(ctx, dir, flights(`{"tailnum": "N14228"} {"tailnum": "N24211"}`), lanceio.WithRowsPerFragment(1))
	check(err)

	// The planner sends each worker its share.
	excerpt, err := table.Excerpt([]uint32{1}, []string{"tailnum"})
	check(err)
	message, err := json.Marshal(excerpt)
	check(err)

	// The worker reads it without looking at the table's versions.
	var received lanceio.Excerpt
	check(json.Unmarshal(message, &received))
	share, err := received.Open(ctx)
	check(err)
	rows, err := share.Scan(ctx, lanceio.ScanOptions{Columns: []string{lanceio.RowAddress, "tailnum"}})
	check(err)
	defer rows.Release()
	for rows.Next() {
		fmt.Println(rows.RecordBatch().Columns())
	}
	check(rows.Err())
	// Output: [[4294967296] ["N24211"]]
}
